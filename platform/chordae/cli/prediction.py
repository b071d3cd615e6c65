"""`chordae predict`."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from chordae.console import say
from chordae.errors import InputError


def predict(
    model: Annotated[str, typer.Argument(help="NAME@ALIAS, NAME/VERSION, or a model's folder.")],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A manifest, a folder or one recording.")],
    out: Annotated[Path, typer.Option(help="The table to write: CSV, TSV, XLSX or Parquet.")],
    explain: Annotated[
        bool,
        typer.Option(
            "--explain", help="Also write attention and any overlays, into a new folder beside --out."
        ),
    ] = False,
) -> None:
    """Score raw files with a registered model."""
    from chordae.model.scoring import score_files, with_context
    from chordae.model.sources import manifest_for
    from chordae.model.whole import load_model
    from chordae.tables.writing import write_table
    from chordae.tracking.lookup import download_model

    table, folder, notes = manifest_for(source)
    if out.exists() and out.samefile(table.path):
        raise InputError(f"{out} is the input. Give --out another name.")
    whole = load_model(Path(model) if Path(model).is_dir() else download_model(model))
    explanations = out.with_name(f"{out.stem}-explained")
    with _new_folder(explanations) if explain else nullcontext() as draft:
        scored = score_files(whole, table, folder, draft)
        write_table(with_context(scored.predictions, table, whole), out)
        if draft:
            for name, explanation in scored.tables.items():
                write_table(explanation, draft / f"{name}.csv")
    for note in (*notes, *scored.notes):
        say(note)
    synthetic = " The model was trained on synthetic data." if whole.synthetic else ""
    examinations, patients = len(scored.predictions), scored.predictions["patient_id"].nunique()
    say(f"Scored {examinations} examinations of {patients} patients into {out}.{synthetic}")
    if explain:
        say(f"Explanations: {len(list(explanations.iterdir()))} files in {explanations}.")


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """It appears whole or not at all, and never mixes one model's explanations with another's."""
    if folder.exists():
        raise InputError(f"{folder} exists. Remove it, or give --out another name.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder.parent))
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}.") from error
    try:
        yield draft
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
