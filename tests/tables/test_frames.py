"""Each shortcut for small tables gives what pandas gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.tables import numbers
from chordae.tables.frames import cells, frame_of, fullmatch, matrix, records, with_columns

INDEX = pd.Index([7, 3])
FRAME = pd.DataFrame(
    {
        "text": pd.array(["a", None], "str"),
        "whole": pd.array([None, 2], "Int64"),
        "count": [2**60 + 1, 2],
        "share": [0.1, np.nan],
        "flag": [True, False],
        "kind": pd.Categorical([None, "b"]),
        "when": pd.to_datetime(["2024-03-31", None]),
        "anything": np.array([np.float32(0.5), None], object),
    },
    INDEX,
)


def test_records_and_cells_hold_pythons_own_values():
    expected = FRAME.astype(object).where(FRAME.notna(), None).to_dict("records")
    assert repr(records(FRAME)) == repr(expected)
    assert all(cells(FRAME[name]) == [row[name] for row in expected] for name in FRAME)


def test_a_matrix_has_nan_for_what_is_missing():
    names = ["share", "whole", "flag"]
    np.testing.assert_array_equal(matrix(FRAME, names), FRAME[names].to_numpy(float, na_value=np.nan))


def test_columns_are_aligned_and_replaced_as_in_pandas():
    columns = {
        "new": FRAME["count"].iloc[::-1],
        "share": 1.5,
        "array": np.arange(2),
        "kind": FRAME["anything"],
    }
    pd.testing.assert_frame_equal(frame_of(columns, INDEX), pd.DataFrame(columns, INDEX))
    pd.testing.assert_frame_equal(with_columns(FRAME, columns), FRAME.assign(**columns))


@pytest.mark.parametrize("pattern", [r"\d+", "a|1"])
def test_a_few_cells_match_as_many_do(pattern):
    text = pd.Series(["12", "a", "a1", "1\n", "٣", None], dtype="str", name="cell")
    pd.testing.assert_series_equal(fullmatch(text, pattern), text.str.fullmatch(pattern))


@given(st.from_regex(r"[-+−]?[0-9]{0,4}[.,]?[0-9]{0,4}(e-?[0-9])?", fullmatch=True))
def test_only_numbers_beyond_doubt_are_parsed_at_once(cell):
    text = pd.Series([cell, None], dtype="str")
    if (values := numbers.parse_plain(text)) is not None:
        assert numbers.fits(text, ".")[0]
        assert not any(numbers.is_ambiguous(text, mark).any() for mark in numbers.MARKS)
        np.testing.assert_array_equal(values, numbers.parse(text, text.isin([])))
