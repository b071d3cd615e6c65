"""What `predict` accepts, as a manifest."""

from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.folders import described, patient_in_name, scan_folder
from chordae.cohort.manifest import manifests_in, read_manifest
from chordae.cohort.tags import read_tags
from chordae.errors import first_few
from chordae.recordings.ecg.wfdb_record import header_of
from chordae.recordings.kinds import RECORDING_SUFFIXES, uncompressed
from chordae.recordings.reading import is_dicom
from chordae.tables.table import Table


def manifest_for(source: Path) -> tuple[Table, Path, list[str]]:
    """The manifest, the folder that its paths start from, and notes on what was passed over."""
    if (
        uncompressed(source).suffix.lower() in RECORDING_SUFFIXES or header_of(source) or is_dicom(source)
    ) and not source.is_dir():
        name, tags = PurePosixPath(source.name), read_tags(source)
        row = {
            "patient_id": (tags and tags.patient) or patient_in_name(name) or uncompressed(source).stem,
            **described(name, tags),
            "path": source.name,
        }
        return Table(source, pd.DataFrame([row], index=[1], dtype="str")), source.parent, []
    if source.is_dir() and not manifests_in(source):
        scan = scan_folder(source)
        notes = [f"Skipped what is not a recording: {first_few(scan.skipped)}."] if scan.skipped else []
        return Table(source, scan.recordings.set_axis(scan.recordings.index + 1)), source, notes
    table = read_manifest(source)
    return table, table.path.parent, []
