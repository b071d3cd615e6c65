"""`predict`: from a user's files to a table of predictions, with any explanations and DICOM files."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.core.console import say
from chordae.core.errors import InputError, first_few
from chordae.model.file_scoring import score_files, with_context
from chordae.model.input_manifest import manifest_for
from chordae.model.saved import SavedModel
from chordae.operations.drift.scoring import score_and_observe
from chordae.operations.drift.scoring_log import ScoringLog, network_key
from chordae.report.formatting import count
from chordae.study.workspace.access import protect_output
from chordae.study.workspace.sources import files_of_manifest
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.table import Table
from chordae.tables.writing import write_table
from chordae.tasks.excluded_rows import UNSCORED_CAUSE
from chordae.tasks.scores import EXAMINATIONS, SideFiles
from chordae.tracking.loaded_model import LoadedModel, TrainingPatients


@dataclass(frozen=True)
class Prediction:
    predictions: pd.DataFrame  # one row an examination, as written
    messages: list[str]  # for the user
    explanations: Path | None  # their folder


def predict(
    loaded: LoadedModel,
    source: Path | Table,
    out: Path | None = None,
    *,
    explain: bool = False,
    dicom: Path | None = None,
    log: bool = True,
    other_site: bool = False,
    coding: Coding = UNDECLARED,
) -> Prediction:
    """`source` is a manifest, a folder or one recording. Without `out`, no table is written."""
    model, (table, folder, notes) = loaded.model.with_coding(coding), manifest_for(source)
    if explain and not out:
        raise InputError("explanations are files: give --out, beside which they go.")
    if out and isinstance(source, Path) and out.exists() and out.samefile(table.path):
        raise InputError(f"{out} is the input. Give --out another name.")
    explanations = _side_folder(model.task.side_files, out, explain=explain) if out else None
    if dicom:
        from chordae.operations.dicom.writing import DicomWriter, check_request  # highdicom is slow to import

        check_request(dicom, table, folder)
    sources = list(files_of_manifest(table, folder)) if out or dicom else []
    for path in filter(None, (out, explanations, dicom)):
        protect_output(path, sources)
    scoring_log = ScoringLog.here() if log else None
    with _scratch_in(dicom if model.task.side_files.always and not out else None) as scratch:
        with _new_folder(explanations) if explanations else nullcontext() as draft:
            if scoring_log:
                scored, observed = score_and_observe(model, table, folder, draft or scratch)
            else:
                scored = score_files(model, table, folder, draft or scratch)
            scored = TrainingPatients.of(loaded).marked(scored, same_identifiers=not other_site)
            predictions = with_context(scored.predictions, table, model)
            if out:
                table_file = draft / f"{EXAMINATIONS}.csv" if draft and explanations == out else out
                write_table(predictions, table_file)
            if draft:
                for name, explanation in scored.tables.items():
                    write_table(explanation, draft / f"{name}.csv")
        if scoring_log:
            network = network_key(loaded.provenance.folder)
            scoring_log.append(network, loaded.pinned.title, "predict", observed)
        messages = _messages([*notes, *scored.notes], predictions, out, model)
        if explanations:
            files = sum(path.is_file() for path in explanations.rglob("*"))
            messages.append(f"{model.task.side_files.title}: {files} files in {explanations}.")
        if dicom:
            messages += DicomWriter(loaded, dicom, folder, explanations or scratch).write(scored)
    return Prediction(predictions, messages, explanations)


def _side_folder(files: SideFiles, out: Path, *, explain: bool) -> Path | None:
    """Where the files are always written, `out` may be their folder, and then holds the table too."""
    if files.always and not out.suffix:
        return out
    return out.with_name(f"{out.stem}-{files.suffix}") if explain or files.always else None


def _messages(notes: list[str], predictions: pd.DataFrame, out: Path | None, model: SavedModel) -> list[str]:
    causes = predictions[UNSCORED_CAUSE]
    done, why = (
        predictions[causes.isna()],
        f"The column {UNSCORED_CAUSE}{f' of {out}' if out else ''} says why.",
    )
    if done.empty:
        for note in notes:
            say(note)
        raise InputError(f"nothing could be scored: {first_few(causes)}." + f" {why}" * bool(out))
    examinations, patients = count(len(done), model.data.unit), count(done["patient_id"].nunique(), "patient")
    summary = f"Scored {examinations} of {patients}{f' into {out}' if out else ''}."
    unscored = f"warning: {count(causes.count(), model.data.unit)} could not be scored. {why}"
    summary += " The model was trained on synthetic data." * model.synthetic
    return [*notes, summary, *[unscored] * bool(causes.count())]


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """It appears whole or not at all, and never mixes one model's explanations with another's.

    Unlike `atomic_folder`, it replaces nothing, and a failure leaves no pictures of patients behind.
    """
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


@contextmanager
def _scratch_in(folder: Path | None) -> Iterator[Path | None]:
    """For masks on their way into SEGs, where there is no `out`. They are patient data, so not in /tmp."""
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) if folder else nullcontext() as scratch:
        yield Path(scratch) if scratch else None
