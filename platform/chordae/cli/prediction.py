"""`chordae predict` and `chordae serve`."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chordae.cli.coding import MissingCodes, TrueValues, coding_of
from chordae.core.console import say
from chordae.core.errors import InputError, first_few

if TYPE_CHECKING:
    from chordae.model.file_scoring import Scored

Model = Annotated[str, typer.Argument(help="NAME@ALIAS, NAME/VERSION, or a model's folder.")]
Log = Annotated[bool, typer.Option(help="Add to the workspace's scoring log, which `chordae drift` reads.")]


def predict(
    model: Model,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A manifest, a folder or one recording.")],
    out: Annotated[
        Path,
        typer.Option(help="The table to write: CSV, TSV, XLSX or Parquet. For masks, a folder will do."),
    ],
    explain: Annotated[
        bool,
        typer.Option(
            "--explain", help="Also write attention and any overlays, into a new folder beside --out."
        ),
    ] = False,
    log: Log = True,
    other_site: Annotated[
        bool,
        typer.Option("--other-site", help="Its patients' identifiers have nothing to do with the study's."),
    ] = False,
    missing_code: MissingCodes = None,
    true_value: TrueValues = None,
) -> None:
    """Score raw files with a registered model."""
    from chordae.model.file_scoring import score_files, with_context
    from chordae.model.input_manifest import manifest_for
    from chordae.operations.drift.scoring import score_and_observe
    from chordae.operations.drift.scoring_log import ScoringLog, network_key
    from chordae.study.workspace.access import protect_output
    from chordae.study.workspace.sources import files_of_manifest
    from chordae.tables.writing import write_table
    from chordae.tracking.loaded_model import LoadedModel
    from chordae.tracking.training_patients import TrainingPatients

    table, folder, notes = manifest_for(source)
    if out.exists() and out.samefile(table.path):
        raise InputError(f"{out} is the input. Give --out another name.")
    sources = list(files_of_manifest(table, folder))
    protect_output(out, sources)
    scoring_log, subject = ScoringLog.here() if log else None, LoadedModel.of(model)
    whole = subject.model.with_coding(coding_of(missing_code, true_value))
    segments = bool(whole.data.masks)
    explain, in_folder = explain or segments, segments and not out.suffix
    explanations = (
        out if in_folder else out.with_name(f"{out.stem}-{'segmented' if segments else 'explained'}")
    )
    if explain:
        protect_output(explanations, sources)
    with _new_folder(explanations) if explain else nullcontext() as draft:
        if scoring_log:
            scored, observed = score_and_observe(whole, table, folder, draft)
        else:
            scored = score_files(whole, table, folder, draft)
        scored = TrainingPatients.of(subject).marked(scored, same_identifiers=not other_site)
        write_table(
            with_context(scored.predictions, table, whole),
            draft / "examinations.csv" if draft and in_folder else out,
        )
        if draft:
            for name, explanation in scored.tables.items():
                write_table(explanation, draft / f"{name}.csv")
    if scoring_log:
        scoring_log.append(network_key(subject.origin.folder), subject.pinned.title, "predict", observed)
    for note in (*notes, *scored.notes):
        say(note)
    _sum_up(scored, out, synthetic=whole.synthetic)
    if explain:
        files = sum(path.is_file() for path in explanations.rglob("*"))
        say(
            f"{'Masks, overlays and curves' if segments else 'Explanations'}: {files} files in "
            f"{explanations}."
        )


def serve(
    model: Model,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    max_upload: Annotated[
        int, typer.Option(min=1, metavar="MIB", help="The largest request, in mebibytes.")
    ] = 512,
    refresh: Annotated[
        float,
        typer.Option(min=0, max=86400, metavar="SECONDS", help="How often to follow an alias. 0: never."),
    ] = 30,
    log: Log = True,
    token_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Holds the token that clients send. Default: CHORDAE_SERVE_TOKEN."),
    ] = None,
) -> None:
    """Score uploaded examinations over HTTP."""
    from chordae.operations.serving import running

    running.serve(model, host, port, max_upload * 2**20, refresh, logged=log, token_file=token_file)


def _sum_up(scored: "Scored", out: Path, *, synthetic: bool) -> None:
    from chordae.report.formatting import count
    from chordae.tasks.excluded_rows import UNSCORED_CAUSE

    done, why = scored.predictions[~scored.unscored], f"The column {UNSCORED_CAUSE} of {out} says why."
    if done.empty:
        raise InputError(f"nothing could be scored: {first_few(scored.predictions[UNSCORED_CAUSE])}. {why}")
    examinations, patients = count(len(done), "examination"), count(done["patient_id"].nunique(), "patient")
    say(
        f"Scored {examinations} of {patients} into {out}."
        + " The model was trained on synthetic data." * synthetic
    )
    if unscored := scored.unscored.sum():
        say(f"warning: {count(unscored, 'examination')} could not be scored. {why}")


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """It appears whole or not at all, and never mixes one model's explanations with another's."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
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
