"""Writes each examination's SEGs and report into a folder, and says which have none."""

import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pydicom import Dataset

from chordae.cohort.manifest import file_paths
from chordae.core import privacy
from chordae.core.console import progress
from chordae.core.errors import InputError, first_few
from chordae.core.files import atomic_file
from chordae.model.file_scoring import ScoredFiles
from chordae.model.optional.findings import ScoredCase
from chordae.operations.dicom.cases import comments_on, findings_of, mask_files_of, scored_cases
from chordae.operations.dicom.instances import Algorithm, NewSeries
from chordae.operations.dicom.report import report_of
from chordae.operations.dicom.segmentation import segmentation_of
from chordae.operations.dicom.sources import IDENTIFIERS, NotWritableError, read_source, require_one_study
from chordae.recordings.reading import is_dicom
from chordae.report.formatting import count
from chordae.tables.table import Table
from chordae.tracking.loaded_model import LoadedModel


def check_request(destination: Path, table: Table, folder: Path) -> None:
    """Before anything is scored. An earlier run's files are neither replaced nor mixed with this one's."""
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination} exists. Give --dicom a new or empty folder.")
    nearest = next(filter(Path.exists, (destination, *destination.absolute().parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"{destination}: cannot be written, since {nearest} is not a writable folder.")
    if not any(is_dicom(folder / path) for path in file_paths(table).dropna()):
        raise InputError(
            f"--dicom: no recording of {table.path} is a DICOM file, so a result would have no image to cite "
            "and no study to join. Leave out --dicom: you still get the table, and any masks as NIfTI."
        )


class DicomWriter:
    """`sources` is the folder that the manifest's paths start from, and `pictures` holds any masks."""

    def __init__(self, loaded: LoadedModel, destination: Path, sources: Path, pictures: Path | None) -> None:
        self.model, self.series = loaded.model, NewSeries(Algorithm.of(loaded))
        self.destination, self.sources, self.pictures = destination, sources, pictures
        self.invalid_uids: set[str] = set()  # the sources that have any
        self.paths: dict[str, set[str]] = defaultdict(set)  # of the sources, by their own UID
        self.written: Counter[str] = Counter()  # by modality
        self.refused: dict[str, list[str]] = defaultdict(list)  # by what is missing: for what, and why

    def write(self, scored: ScoredFiles) -> list[str]:
        """Gives messages for the user."""
        with progress("Writing DICOM", int((~scored.unscored).sum())) as advance, warnings.catch_warnings():
            # Of a source's invalid values, which must be copied as they are for an archive to match them.
            warnings.filterwarnings("ignore", module="pydicom")
            for case in scored_cases(self.model, scored):
                self._write_case(case, scored)
                advance()
        for name in scored.predictions["exam_id"][scored.unscored].fillna("?"):
            self.refused["report"].append(f"{name} (it was not scored)")
        messages = [
            f"warning: {len(causes):,} with no DICOM {kind}: {first_few(causes, 20)}."
            for kind, causes in self.refused.items()
        ]
        if self.invalid_uids:
            messages.append(
                "warning: an archive may refuse the results of these files, since they must repeat the "
                f"files' invalid UIDs: {first_few(sorted(self.invalid_uids))}."
            )
        if alike := sorted(path for paths in self.paths.values() if len(paths) > 1 for path in paths):
            messages.append(
                "warning: a viewer may show a result on the wrong recording, since each of these files "
                f"shares its SOPInstanceUID with another: {first_few(alike)}."
            )
        if not self.written:
            raise InputError(
                " ".join(["the scores are kept, but no DICOM file could be written.", *messages])
            )
        kinds = [count(self.written["SR"], "report"), count(self.written["SEG"], "segmentation")]
        summary = f"DICOM: {' and '.join(kinds[: 1 + bool(self.written['SEG'])])} in {self.destination}."
        return [summary, *messages]

    def _write_case(self, case: ScoredCase, scored: ScoredFiles) -> None:
        """A SEG joins its own source's study, so it is written even where the report cannot be."""
        source_at, segmentations = cache(self._source), {}
        for masks in mask_files_of(self.model, case, self.pictures):
            with self._noting_refusal("segmentation", masks.path):
                instance, segmentations[masks.path] = segmentation_of(
                    masks, source_at(masks.path), self.series
                )
                self._save(instance, masks.path)
        with self._noting_refusal("report", case.row["exam_id"]):
            sources = {path: source_at(path) for path in case.examination.cohort.recordings["path"]}
            require_one_study(sources.values())
            findings, comments = findings_of(self.model, case), comments_on(self.model, case, scored)
            self._save(
                report_of(findings, comments, sources, segmentations, self.series), case.row["exam_id"]
            )

    def _source(self, path: str) -> Dataset:
        source = read_source(self.sources / path)
        self.paths[source.SOPInstanceUID].add(path)
        if not all(source[keyword].value.is_valid for keyword in IDENTIFIERS):
            self.invalid_uids.add(path)
        return source

    @contextmanager
    def _noting_refusal(self, kind: str, name: str) -> Iterator[None]:
        try:
            yield
        except NotWritableError as error:
            self.refused[kind].append(f"{name} ({error})")

    def _save(self, instance: Dataset, name: str) -> None:
        """The number keeps names apart, and puts each SEG before the report that cites it."""
        self.written[instance.Modality] += 1
        safe = re.sub(r"[^A-Za-z0-9-]+", "_", name.removesuffix(".dcm"))[-80:]
        path = self.destination / f"{self.written.total():06}-{instance.Modality}-{safe}.dcm"
        try:
            with atomic_file(path) as draft, privacy.create(draft) as file:
                instance.save_as(file, enforce_file_format=True)
        except OSError as error:
            raise InputError(f"{path}: the file cannot be written ({error.strerror or error}).") from None
