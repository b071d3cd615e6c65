"""`chordae predict`."""

from pathlib import Path
from typing import Annotated

import typer

from chordae.console import say
from chordae.errors import InputError


def predict(
    model: Annotated[str, typer.Argument(help="NAME@ALIAS, NAME/VERSION, or a model's folder.")],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A manifest, a folder or one recording.")],
    out: Annotated[Path, typer.Option(help="The table to write: CSV, TSV, XLSX or Parquet.")],
) -> None:
    """Score raw files with a registered model."""
    from chordae.model.scoring import score_files
    from chordae.model.sources import manifest_for
    from chordae.model.whole import load_model
    from chordae.tables.writing import write_table
    from chordae.tracking.lookup import download_model

    table, folder, notes = manifest_for(source)
    if out.exists() and out.samefile(table.path):
        raise InputError(f"{out} is the input. Give --out another name.")
    whole = load_model(Path(model) if Path(model).is_dir() else download_model(model))
    scored = score_files(whole, table, folder)
    write_table(scored.predictions, out)
    for note in (*notes, *scored.notes):
        say(note)
    synthetic = " The model was trained on synthetic data." if whole.synthetic else ""
    examinations, patients = len(scored.predictions), scored.predictions["patient_id"].nunique()
    say(f"Scored {examinations} examinations of {patients} patients into {out}.{synthetic}")
