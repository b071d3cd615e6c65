"""`predict`: from a user's files to a table of predictions, with any explanations and DICOM files."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.model.file_scoring import score_files, with_context
from chordae.model.input_manifest import manifest_for
from chordae.operations.drift.scoring import score_and_observe
from chordae.operations.drift.scoring_log import ScoringLog, network_key
from chordae.operations.prediction_output import new_folder, side_folder, summary_of, write_tables
from chordae.study.workspace.access import protect_output
from chordae.study.workspace.sources import files_of_manifest
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.table import Table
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
    explanations = side_folder(model.task.side_files, source, table, out, explain=explain)
    if dicom:
        from chordae.operations.dicom.writing import DicomWriter, check_request  # highdicom is slow to import

        check_request(dicom, table, folder)
    sources = list(files_of_manifest(table, folder)) if out or dicom else []
    for path in filter(None, (out, explanations, dicom)):
        protect_output(path, sources)
    scoring_log = ScoringLog.here() if log else None
    with _scratch_in(dicom if model.task.side_files.always and not out else None) as scratch:
        with new_folder(explanations) if explanations else nullcontext() as draft:
            if scoring_log:
                scored, observed = score_and_observe(model, table, folder, draft or scratch)
            else:
                scored = score_files(model, table, folder, draft or scratch)
            scored = TrainingPatients.of(loaded).marked(scored, same_identifiers=not other_site)
            predictions = with_context(scored.predictions, table, model)
            write_tables(predictions, scored.tables, out, explanations, draft)
        if scoring_log:
            network = network_key(loaded.provenance.folder)
            scoring_log.append(network, loaded.pinned.title, "predict", observed)
        messages = summary_of([*notes, *scored.notes], predictions, out, model)
        if explanations:
            files = sum(path.is_file() for path in explanations.rglob("*"))
            messages.append(f"{model.task.side_files.title}: {files} files in {explanations}.")
        if dicom:
            try:
                messages += DicomWriter(loaded, dicom, folder, explanations or scratch).write(scored)
            except InputError:
                say("\n".join(messages))  # they still hold for the table
                raise
    return Prediction(predictions, messages, explanations)


@contextmanager
def _scratch_in(folder: Path | None) -> Iterator[Path | None]:
    """For masks on their way into SEGs, where there is no `out`. They are patient data, so not in /tmp."""
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) if folder else nullcontext() as scratch:
        yield Path(scratch) if scratch else None
