"""Over every format. `benchmarks/long/damaged_files.py` tries many more files."""

import logging
import mmap
import os

import numpy as np
import pytest

from chordae.recordings.file_format import first_match, start_of
from chordae.recordings.formats import FORMATS
from chordae.recordings.recording import UnreadableRecordingError
from recordings.damage import damage
from recordings.specimens import Specimen, all_specimens

SPECIMENS = all_specimens()
ROWS = {known.name: (known, part) for part in FORMATS.values() for known in part}


def test_every_format_has_a_specimen():
    assert {specimen.format for specimen in SPECIMENS} == set(ROWS)


@pytest.mark.parametrize("specimen", SPECIMENS, ids=str)
def test_a_damaged_file_is_read_or_excluded_with_a_true_cause(specimen, tmp_path):
    known, part = ROWS[specimen.format]
    assert not known.signature or first_match(part, start_of(specimen.small(tmp_path))) is known
    (folder := tmp_path / "copies").mkdir()
    assert damage(specimen, folder, count=6).faults == []


def blame_a_limit():
    raise UnreadableRecordingError("too long")


@pytest.mark.parametrize(
    ("misbehave", "fault"),
    [
        (lambda: None, "read in silence"),
        (blame_a_limit, "a false cause"),
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: os._exit(3), "ended with 3"),
        (lambda: all(iter(lambda: True, False)), "hung"),
        (lambda: logging.getLogger("library").warning("odd"), "printed"),
        (lambda: mmap.mmap(-1, 2**26).write(bytes(2**26)), "took"),  # malloc might reuse resident pages
    ],
)
def test_each_kind_of_fault_is_noticed(tmp_path, monkeypatch, misbehave, fault):
    def write(folder):
        (folder / "file").write_bytes(bytes(4000))
        return folder / "file"

    def read(path):
        if path.stat().st_size < 4000:
            misbehave()
        return np.fromfile(path, np.uint8)

    monkeypatch.setattr("recordings.damage.MOST_SECONDS", 0.05 if fault == "hung" else 5)
    monkeypatch.setattr("recordings.damage.MOST_MEGABYTES", 20)
    assert fault in damage(Specimen("any", write, read, read=read), tmp_path, count=2).faults[0]
