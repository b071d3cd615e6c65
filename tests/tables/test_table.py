from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.core.errors import InputError
from chordae.tables.table import Table

NAN = float("nan")


def table(cells, separator=",", **others):
    frame = pd.DataFrame({"x": cells, **others}, dtype="str")
    # Row numbers repeat in an adapter's table, so every test runs on such an index.
    return Table(Path("t.csv"), frame.set_axis([2 + i // 2 for i in range(len(frame))]), separator)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "+2.5", "-1E-3", ".5", "3.", "007"], [1, 2.5, -0.001, 0.5, 3, 7]),
        (["0,5", "1,234", "−2", "1,5e3"], [0.5, 1.234, -2, 1500]),
        (["1,234.5", "1,234", "1,234,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1 234,5", "1'234.5", "1\u202f234"], [1234.5, 1234.5, 1234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["NA", "nan", "N/A", "#N/A", None, "1"], [NAN] * 5 + [1]),
        ([None], [NAN]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    np.testing.assert_array_equal(table(cells).numbers("x"), expected)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_numbers_are_exact(values, mark):
    cells = [repr(value).replace(".", mark) for value in [0.5, *values]]
    assert table(cells).numbers("x").tolist() == [0.5, *values]


@pytest.mark.parametrize(
    "doubtful",
    [
        table(["1,234", "980"]),
        table(["1,234", "0.5"]),
        table(["1.234", "0,5"]),
        table(["1.234", "980"], ";"),
        table(["1,234", "980"], ";"),
        table(["1.234", "980"], other=["0,5", "1"]),
        table(["1,234", "980"], other=["0.5", "1"]),
        table(["1,234", "0,5", "1,000.5"]),
    ],
)
def test_a_number_that_could_be_a_thousand_times_larger_is_never_guessed(doubtful):
    assert doubtful.is_numeric("x")
    with pytest.raises(InputError, match=r"row 2 \('1.234'\): ambiguous"):
        doubtful.numbers("x")


@pytest.mark.parametrize("mark", ".,")
def test_other_columns_can_settle_the_decimal_mark(mark):
    assert table([f"1{mark}234"], ";", other=[f"0{mark}5"]).numbers("x").tolist() == [1.234]


@pytest.mark.parametrize(
    "cell", ["90-92", "<5", "12%", "inf", "1e999", "1_000", "1,2,3", "None", "-", "12 5"]
)
def test_what_is_not_a_number_is_refused(cell):
    with pytest.raises(InputError, match=r"t\.csv, column 'x', row 3"):
        table(["1", "2", cell]).numbers("x")


def test_missing_codes_match_by_value_or_by_text():
    values = table(["-99.0", "-96", "Unknown", "99"]).numbers("x", missing_codes=(-99, "-96", "unknown"))
    np.testing.assert_array_equal(values, [NAN, NAN, NAN, 99])


def test_a_column_is_numeric_if_it_has_numbers_and_nothing_else():
    assert table(["1", "0,5", "NA", None]).is_numeric("x")
    assert not table(["1", "None"]).is_numeric("x")
    assert not table(["NA", None]).is_numeric("x")


def test_binary_values_as_people_write_them():
    cells = [
        "1",
        "1.0",
        "1,0",
        "Yes",
        "TRUE",
        "positive",
        "1.00E+00",
        "0",
        "0.00",
        "n",
        "False",
        "NEG",
        None,
        "n/a",
    ]
    np.testing.assert_array_equal(table(cells).binary("x"), [1] * 7 + [0] * 5 + [NAN] * 2)
    assert table([None]).binary("x").isna().all()


@pytest.mark.parametrize("cell", ["2", "-1", "0.5", "10", "maybe"])
def test_what_is_not_binary_is_refused(cell):
    with pytest.raises(InputError, match="not a binary value"):
        table(["1", cell]).binary("x")


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2250, 1, 1)), max_size=5),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y"]
    ),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S.%f", " %I:%M:%S %p"]),
)
def test_dates_agree_with_strptime(moments, date_form, time_form):
    form = date_form + time_form
    cells = [moment.strftime(form) for moment in [*moments, datetime(2024, 3, 31)]]
    *dates, missing = table([*cells, None]).dates("x")
    assert dates == [datetime.strptime(cell, form) for cell in cells]
    assert missing is pd.NaT


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "ambiguous"),
        (["01.02.2024", "2024-03-31"], "ambiguous"),
        (["31/01/2024", "01/31/2024"], "some dates put the day first"),
        (["31/01/24"], "four-digit year"),
        (["2024-02-30"], "not a date"),
        (["45366"], "not a date"),
        (["2024"], "not a date"),
        (["9999-12-31"], "not a date"),
        (["2024-01-01T10:00+02:00", "2024-01-01T10:00"], "no time zone"),
    ],
)
def test_a_doubtful_date_is_never_guessed(cells, message):
    with pytest.raises(InputError, match=message):
        table(cells).dates("x")


def test_offsets_become_utc_and_an_empty_column_has_no_dates():
    assert set(table(["2024-01-01T01:00+02:00", "2023-12-31 23:00:00Z"]).dates("x")) == {
        datetime(2023, 12, 31, 23)
    }
    assert table([None, "NA"]).dates("x").isna().all()


def test_a_refusal_names_each_row_once_and_only_the_first_few():
    cells = table([None, None, *"aabbccddeeffgg"])
    cells.refuse(np.zeros(16, bool), "x", "wrong")
    with pytest.raises(InputError) as caught:
        cells.refuse(np.ones(16, bool), "x", "wrong")
    assert str(caught.value) == (
        "t.csv, column 'x', row 2 (empty), row 3 ('a'), row 4 ('b'), row 5 ('c'), row 6 ('d') "
        "and 3 more: wrong."
    )


def test_columns_are_found_in_any_spelling_unless_two_fit():
    cells = table(["1"], **{"Blood Type": ["A"], "PH": ["1"], "pH": ["7"]})
    assert (cells.find("blood-type"), cells.find("pH"), cells.find("age")) == ("Blood Type", "pH", None)
    with pytest.raises(InputError, match="could be the column"):
        cells.find("ph")
    with pytest.raises(InputError, match="no column 'age'"):
        cells.numbers("age")
