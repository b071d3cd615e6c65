"""The instances that a result cites, and whether they leave any doubt about where it belongs."""

from collections.abc import Collection
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import UID

from chordae.recordings.dicom_file import read_dicom
from chordae.recordings.pictures.dicom_geometry import frame_order
from chordae.recordings.reading import is_dicom
from chordae.recordings.recording import BoundedFile

IDENTIFIERS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")


class NotWritableError(Exception):
    """The text is the cause for which one SEG or report cannot be written."""


def read_source(path: Path) -> Dataset:
    """Its header."""
    if not is_dicom(path):
        raise NotWritableError(f"{path.name} is not DICOM, so it cannot be cited")
    with BoundedFile(path) as file:
        header = read_dicom(file, pixels=False)
    if missing := [keyword for keyword in IDENTIFIERS if not _is_uid(header.get(keyword))]:
        raise NotWritableError(f"{path.name} has no {missing[0]}, so it cannot be cited")
    return header


def _is_uid(value: object) -> bool:
    """Damage can make a list or bytes of it."""
    return isinstance(value, UID) and bool(value)


def frame_numbers(source: Dataset) -> list[int | None]:
    """DICOM's number for each frame as chordae reads them, which is in time's order. A still's has none."""
    frames = int(source.get("NumberOfFrames") or 1)
    return [at + 1 for at in frame_order(source, frames)] if frames > 1 else [None]


def require_one_study(sources: Collection[Dataset]) -> None:
    """A manifest may put any files together, but a report is filed under one patient and one study."""
    for keyword in ("PatientID", "IssuerOfPatientID", "PatientName", "StudyInstanceUID"):
        if len({str(source.get(keyword) or "").strip("^= ") for source in sources} - {""}) > 1:
            raise NotWritableError(f"its files differ in {keyword}, so a report could be misfiled")
