import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chordae.core.errors import InputError
from chordae.tables.reading import read_table
from chordae.tables.writing import write_table

SUFFIXES = [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet"]
awkward_text = st.text("=+-@'\" ,;|\t\n#01.eNAé", min_size=1, max_size=6).filter(
    lambda text: text == text.strip()
)
FORMULAS = pd.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-2+3", "-99", "#N/A"], "value": [-1.5, 2, 3, 4, 5]})


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=20)
@given(
    name=awkward_text,
    rows=st.lists(
        st.tuples(st.none() | awkward_text, st.floats(allow_infinity=False)), min_size=1, max_size=5
    ),
)
def test_a_table_reads_back_as_it_was_written(tmp_path_factory, suffix, name, rows):
    path = tmp_path_factory.getbasetemp() / f"round trip{suffix}"
    frame = pd.DataFrame([(f"00{i}", *row) for i, row in enumerate(rows)], columns=["id", name, "value"])
    write_table(frame, path)
    table = read_table(path)
    assert table.columns == list(frame.columns)
    assert table.text("id").tolist() == frame["id"].tolist()
    assert table.text(name).fillna("").tolist() == [text or "" for text, _ in rows]
    np.testing.assert_array_equal(table.numbers("value"), frame["value"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_other_types_read_back(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "flag": [True, False],
            "count": pd.array([2**62 + 1, None], dtype="Int64"),
            "level": pd.Categorical(["=a", None]),
            "mixed": [-1, "=b"],
            "when": pd.to_datetime(["2024-02-01 10:30", None]),
        }
    )
    write_table(frame, tmp_path / f"t{suffix}")
    table = read_table(tmp_path / f"t{suffix}")
    assert table.binary("flag").tolist() == [1, 0]
    texts = table.frame[["count", "level", "mixed"]].fillna("").to_numpy().tolist()
    assert texts == [[str(2**62 + 1), "=a", "-1"], ["", "", "=b"]]
    assert table.dates("when").tolist() == frame["when"].tolist()


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize("columns", [{"name": ["Doe, Jane", "Roe, Jo"]}, {"a": ["1"], ";b": [";"]}])
def test_another_separator_in_the_cells_does_not_split_them(tmp_path, suffix, columns):
    write_table(pd.DataFrame(columns), tmp_path / f"t{suffix}")
    assert read_table(tmp_path / f"t{suffix}").frame.to_dict("list") == columns


def test_text_stays_text_in_a_csv_file(tmp_path):
    write_table(FORMULAS, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:5] == [
        "'=name,value",
        "'=1+1,-1.5",
        "'@SUM(A1),2.0",
        "'-2+3,3.0",
        "-99,4.0",
    ]


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(FORMULAS, tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert sheet["B2"].value == -1.5


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_with_no_rows_keeps_its_header(tmp_path, suffix):
    write_table(FORMULAS[:0], tmp_path / f"t{suffix}")
    with pytest.raises(InputError, match="a header but no rows"):
        read_table(tmp_path / f"t{suffix}", ["=name", "value"])


def test_a_gzipped_table_holds_no_time_or_name(tmp_path):
    write_table(FORMULAS, tmp_path / "t.csv.gz")
    assert (tmp_path / "t.csv.gz").read_bytes()[3:8] == bytes(5)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "t.xlsx"
    write_table(FORMULAS, path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="row 2: a worksheet cannot hold"):
        write_table(pd.DataFrame({"a": ["\x00"]}), path)
    with pytest.raises(InputError, match="cannot be written"):
        write_table(FORMULAS, path / "t.csv")
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]
