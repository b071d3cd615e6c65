"""What a DICOM file's header says of its patient and its study."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from chordae.recordings.reading import is_dicom
from chordae.recordings.recording import BoundedFile, UnreadableRecordingError

if TYPE_CHECKING:  # pydicom is slow to import, and most ECGs need none
    from pydicom import Dataset

# The tags that a table's key may hold, under the word for each in --match and in a column's name.
KEY_TAGS = {
    "accession": ("AccessionNumber",),
    "study": ("StudyInstanceUID", "StudyID"),
    "patient": ("PatientID",),
}


@dataclass(frozen=True)
class Tags:
    """`kind` is None for what is no recording, such as a report, an index or a CT image."""

    kind: Literal["ultrasound", "waveform", "damaged"] | None
    keys: dict[str, str]  # those of KEY_TAGS that are filled in
    date: str | None = None
    view: str | None = None

    @property
    def patient(self) -> str | None:
        return self.keys.get("PatientID")


def examinations_of(files: Sequence[Tags]) -> list[str | None]:
    """The accession number, or the study's UID where anonymising has given different visits one number."""
    seen_as = defaultdict(set)
    for tags in files:
        seen_as[tags.keys.get("AccessionNumber")].add(
            (tags.patient, tags.date or tags.keys.get("StudyInstanceUID"))
        )
    usable = {number for number, seen in seen_as.items() if number and len(seen) == 1}
    return [
        number
        if (number := tags.keys.get("AccessionNumber")) in usable
        else tags.keys.get("StudyInstanceUID", number)
        for tags in files
    ]


def read_tags(path: Path) -> Tags | None:
    """None for a file that is not DICOM."""
    if not is_dicom(path):
        return None
    from chordae.recordings.dicom_file import failures_as_damage, read_dicom

    try:
        with failures_as_damage(), BoundedFile(path) as file:
            header = read_dicom(file, pixels=False)
            keys = {tag: _text(header, tag) for tags in KEY_TAGS.values() for tag in tags}
            date = re.fullmatch(r"(\d{4})\.?(\d\d)\.?(\d\d)", _text(header, "StudyDate"))
            views = [_text(code, "CodeMeaning") for code in header.get("ViewCodeSequence", ())]
            return Tags(
                _kind(header),
                {tag: value for tag, value in keys.items() if value},
                "-".join(date.groups()) if date else None,
                next(filter(None, [*views, _text(header, "ViewName")]), None),
            )
    except UnreadableRecordingError:
        return Tags("damaged", {})


def _kind(header: "Dataset") -> Literal["ultrasound", "waveform", "damaged"] | None:
    from pydicom import uid

    stored_as = header.file_meta.get("MediaStorageSOPClassUID")
    if "WaveformSequence" in header and "Rows" not in header:
        return "waveform"
    if "Rows" not in header:
        cut_short = stored_as in (None, uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage)
        return "damaged" if cut_short else None
    # A captured screen is a page of measurements or of the patient's details.
    is_screen = stored_as == uid.SecondaryCaptureImageStorage
    return "ultrasound" if _text(header, "Modality") in ("US", "") and not is_screen else None


def _text(header: "Dataset", keyword: str) -> str:
    return str(header.get(keyword) or "").strip()
