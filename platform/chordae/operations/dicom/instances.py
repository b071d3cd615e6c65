"""What every SEG and report has: its source's patient and study, a new series, and its maker."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Self

import highdicom
from highdicom.base import SOPClass
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.uid import generate_uid
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

from chordae.core.hashing import folder_hash
from chordae.model.model_json import read_description
from chordae.operations.dicom.codes import PRIVATE_SCHEME, long_string
from chordae.operations.dicom.sources import IDENTIFIERS
from chordae.tracking.loaded_model import LoadedModel

MANUFACTURER = "chordae"
_SERIES_NUMBERS = {"SEG": 9001, "SR": 9002}  # after the scanner's own
_OF_PATIENT = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex")
_OF_STUDY = ("AccessionNumber", "StudyID", "StudyDate", "StudyTime")


def new_uid() -> highdicom.UID:
    """From a random UUID, so it needs no registered root, and never comes again."""
    return highdicom.UID(generate_uid(prefix=None))


@dataclass(frozen=True)
class Algorithm:
    name: str
    version: str
    pipeline: str
    sha256: str  # of the model's folder
    synthetic: bool

    @classmethod
    def of(cls, loaded: LoadedModel) -> Self:
        """A model that is not registered has only its pipeline and its hash to go by."""
        folder, pinned = loaded.provenance.folder, loaded.pinned
        pipeline, sha256 = read_description(folder)["pipeline"], folder_hash(folder)
        number = str(pinned.version or sha256[:12])
        return cls(pinned.name or pipeline, number, pipeline, sha256, loaded.model.synthetic)

    @property
    def parameters(self) -> dict[str, str]:
        return {"pipeline": self.pipeline, "sha256": self.sha256}

    @property
    def description(self) -> str:
        return long_string(f"RESEARCH ONLY{', SYNTHETIC' * self.synthetic}: {self.name}/{self.version}")


@dataclass
class NewSeries:
    """One run's series: in each study, one of SEGs and one of reports."""

    algorithm: Algorithm
    _uids: dict[tuple[str, str], str] = field(default_factory=lambda: defaultdict(new_uid))
    _instances: Counter[str] = field(default_factory=Counter)

    def next_instance(self, source: Dataset, modality: str) -> dict[str, Any]:
        """The arguments that highdicom's classes share."""
        series = self._uids[source.StudyInstanceUID, modality]
        self._instances[series] += 1
        return {
            "series_instance_uid": series,
            "series_number": _SERIES_NUMBERS[modality],
            "series_description": self.algorithm.description,
            "sop_instance_uid": new_uid(),
            "instance_number": self._instances[series],
            "manufacturer": MANUFACTURER,
            "manufacturer_model_name": long_string(self.algorithm.name),
            "software_versions": version("chordae"),
            "device_serial_number": self.algorithm.sha256,
            "content_qualification": "RESEARCH",
            "coding_schemes": [CodingSchemeIdentificationItem(PRIVATE_SCHEME, "chordae's own terms")],
        }


def dataset_of(**elements: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def identifiers_of(source: Dataset) -> Dataset:
    """A stand-in. highdicom refuses a source that lacks a patient's name, say, or has an odd date or sex."""
    uids = {keyword: source.get(keyword) for keyword in IDENTIFIERS}
    return dataset_of(**uids, **dict.fromkeys(_OF_PATIENT + _OF_STUDY))


def in_class_of(instance: SOPClass, source: Dataset) -> Dataset:
    """highdicom looks up what to copy by the source's class, and knows no retired or private one."""
    relabelled = source[:]
    relabelled.add_new("SOPClassUID", "UI", instance.SOPClassUID)
    return relabelled


def join_study(instance: SOPClass, source: Dataset) -> None:
    """The source's character set stays if it can, since an archive may match patients byte by byte."""
    texts = (each.value for each in instance.iterall() if each.VR in CUSTOMIZABLE_CHARSET_VR)
    is_ascii = all(str(text).isascii() for text in texts)
    if character_set := source.get("SpecificCharacterSet") if is_ascii else "ISO_IR 192":
        instance.SpecificCharacterSet = character_set
    instance.copy_patient_and_study_information(in_class_of(instance, source))
    list(instance.iterall())  # decodes the text within sequences, which would otherwise be copied as bytes
