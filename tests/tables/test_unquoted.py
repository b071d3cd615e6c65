"""Arrow's shortcut through a long table gives what the `csv` module gives, or leaves the table to it."""

import numpy as np
import pandas as pd
import pytest

from chordae.core.errors import InputError
from chordae.tables import delimited, unquoted
from chordae.tables.reading import read_table

CELLS = [
    "1",
    "0.50",
    "007",
    "",
    " ",
    " a b ",
    "NA",
    "null",
    "é",
    "\u200bx",
    "\0",
    "'=1",
    "\\",
    "\x0c",
    "a\u2028b",
]
FAULTS = [
    b"a,b\n",
    b"a,b,c,d\n",
    b"a,b,c,\n",
    b" \n",
    b"\xff,b,c\n",
    b'"a,b",c,d\n',
    b"x" * 140_000 + b",b,c\n",
]


def outcome(path, monkeypatch, sizes):
    monkeypatch.setattr(unquoted, "SIZES", sizes)
    try:
        return read_table(path, ["patient_id"]).frame
    except InputError as error:
        return str(error)


def both_ways(path, monkeypatch):
    """Whether the shortcut was taken."""
    plain, taken = outcome(path, monkeypatch, ()), []

    def watched(*arguments):
        taken.append(unquoted.unquoted_columns(*arguments))
        return taken[-1]

    monkeypatch.setattr(delimited, "unquoted_columns", watched)
    quick = outcome(path, monkeypatch, range(2**28))
    if isinstance(plain, str):
        assert quick == plain
    else:
        pd.testing.assert_frame_equal(quick, plain)
    return any(taken)


@pytest.mark.parametrize("rows", [20, 99, 100, 300])
@pytest.mark.parametrize(
    ("title", "separator", "ending"),
    [("", ",", "\n"), ("\ufeff", "\t", "\r\n"), ("sep=;\r", ";", "\r"), ("Cohort A\n\n", "|", "\n")],
)
def test_the_cells_and_their_row_numbers_are_the_same(tmp_path, monkeypatch, rows, title, separator, ending):
    rng = np.random.default_rng(0)
    cells = np.array(CELLS, object)[rng.integers(len(CELLS), size=(rows, 2))]
    lines = [separator.join([f"p{n}", *row]) if rng.random() > 0.1 else "" for n, row in enumerate(cells)]
    text = title + ending.join([separator.join(["patient_id", "a", "b"]), *lines])
    (path := tmp_path / "table.csv").write_bytes(text.encode())
    assert both_ways(path, monkeypatch) or rows <= 100


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: repr(fault[:12]))
def test_an_odd_row_is_left_to_the_csv_module(tmp_path, monkeypatch, fault):
    (path := tmp_path / "table.csv").write_bytes(b"patient_id,a,b\n" + b"p,1,2\n" * 3000 + fault + b"q,1,2\n")
    assert not both_ways(path, monkeypatch)
