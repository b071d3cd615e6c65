"""Over every format. `benchmarks/long/damaged_files.py` tries many more files."""

import pytest

from chordae.recordings.file_format import first_match, start_of
from chordae.recordings.formats import FORMATS
from recordings.damage import damage
from recordings.specimens import all_specimens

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
