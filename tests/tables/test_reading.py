import gzip
import re
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from chordae.core.errors import InputError
from chordae.tables import limits
from chordae.tables.reading import read_table, table_of

REQUIRED = ("patient_id", "score")
CLEAN = "patient_id,score,site\n007,0.5,None\nNA,12.25,\n"
GERMAN = "patient_id;score;site\n007;0,5;None\nNA;12,25;\n"


def save(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "table.xlsx")
    return book, folder / "table.xlsx"


@pytest.mark.parametrize("required", [REQUIRED, ()], ids=["with names", "without names"])
@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (CLEAN, [2, 3]),
        (GERMAN, [2, 3]),
        (CLEAN.rstrip(), [2, 3]),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), [2, 3]),
        (CLEAN.replace("\n", "\r"), [2, 3]),
        (CLEAN.replace(",", "\t"), [2, 3]),
        (CLEAN.replace(",", " | "), [2, 3]),
        ("sep=;\n" + GERMAN, [3, 4]),
        ("Cohort A\n\n" + CLEAN, [4, 5]),
        ("Cohort A,,\n" + CLEAN, [3, 4]),
        ("Cohort A, exported\n" + GERMAN, [3, 4]),
        ("# exported today\n" + CLEAN, [3, 4]),
        (CLEAN.replace("\n", "\n\n,,\n"), [4, 7]),
        (CLEAN.replace("\n", ",,\n"), [2, 3]),
        (CLEAN.replace("site", "site,"), [2, 3]),
        ("patient_id,score,site\n007,0.5,None,\nNA,12.25,,\n", [2, 3]),
        (",patient_id,score,site\n,007,0.5,None\n,NA,12.25,\n", [2, 3]),
        ('Patient ID ,SCORE,site\n007\u00a0, "0,5",None \nNA,"12,25", \n', [2, 3]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content, rows, required):
    table = read_table(save(tmp_path, content), required, known=REQUIRED)
    assert table.columns == ["patient_id", "score", "site"]
    assert table.text("patient_id").tolist() == ["007", "NA"]
    assert table.numbers("score").tolist() == [0.5, 12.25]
    assert table.text("site").fillna("?").tolist() == ["None", "?"]
    assert table.frame.index.tolist() == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n,,\n", "empty"),
        ("patient_id,score\n\n", "no rows"),
        ("patientid,score\n1,2\n", "no column 'patient_id'.*Did you mean 'patientid'"),
        ("1,0.5\n2,0.7\n", "row 1: expected the columns' names"),
        ("patient_id,Patient ID,score\n1,2,3\n", "repeats a column"),
        ("patient_id,score,a,a\n1,2,3,4\n", "repeats a column"),
        (CLEAN + "9,0.5\n", "row 4: expected 3 cells.*found 2"),
        (CLEAN + "9,0,5,\n", "row 4: expected 3 cells.*found 4"),
        (CLEAN + '9,0.5,"North\n10,0.5,South\n', "row 4: a double quote"),
        (CLEAN + CLEAN, "row 4: the header is repeated"),
        (CLEAN + CLEAN.replace("patient_id", "\ufeffpatient_id"), "row 4: the header is repeated"),
        ("9,0.5,North\n" + CLEAN, "row 1: this looks like data"),
        ("patient_id,score,\n1,2,note\n", "row 2: column 3 has a value but no name"),
        ((CLEAN + "José,1,a\n").encode("cp1252"), "Save it as UTF-8"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        pytest.param(f"{CLEAN}9,0.5,{'x' * 2**18}\n", "a cell has over 131,072", id="one long cell"),
        pytest.param("x" * 2**21, "too many for a table's row", id="one long line"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read_table(save(tmp_path, content), REQUIRED)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("table.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ("table.csv.gz", CLEAN, "not gzipped"),
        ("table.xlsx", CLEAN, "not an XLSX"),
        ("table.parquet", CLEAN, "not Parquet"),
        ("table.xls", CLEAN, "must be a .csv"),
    ],
    ids=range(5),
)
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(tmp_path, content, name))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="a folder"):
        read_table(tmp_path)


def test_rows_keep_their_numbers_across_batches_and_line_breaks_in_cells(tmp_path):
    body = "".join(f'{number},"two\nlines"\n' for number in range(2, 30_000))
    table = read_table(save(tmp_path, "row,note\n" + body))
    assert np.array_equal(table.numbers("row"), table.frame.index)
    assert set(table.text("note")) == {"two\nlines"}


def test_one_column_is_not_split_at_its_decimal_commas(tmp_path):
    assert read_table(save(tmp_path, "score\n0,5\n1,25\n"), ["score"]).numbers("score").tolist() == [
        0.5,
        1.25,
    ]


def test_a_hash_can_start_a_comment_or_a_header(tmp_path):
    assert read_table(save(tmp_path, "# one, two, three\n" + CLEAN), REQUIRED).frame.index.tolist() == [3, 4]
    assert read_table(save(tmp_path, "#,site\n1,North\n2,South\n")).columns == ["#", "site"]


@pytest.mark.parametrize("column", ["Path", "Mask path", "mask"])
def test_an_accent_has_one_spelling_except_in_paths(tmp_path, column):
    table = read_table(save(tmp_path, f"id,{column}\nJos\u00e9\0,a\nJose\u0301,e\u0301.png\n,b\n"))
    assert table.text("id").dropna().tolist() == ["Jos\u00e9"] * 2
    assert table.text(column)[3] == "e\u0301.png"


def test_row_names_from_pandas_or_r_are_kept(tmp_path):
    assert read_table(save(tmp_path, '"",score\na,1\n')).columns == ["unnamed", "score"]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        read_table(tmp_path / "huge.csv")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_CELLS"])
@pytest.mark.parametrize(
    ("name", "method"), [("t.csv.gz", "to_csv"), ("t.xlsx", "to_excel"), ("t.parquet", "to_parquet")]
)
def test_the_limits_apply_to_what_a_file_unpacks_to(tmp_path, monkeypatch, limit, name, method):
    getattr(pd.DataFrame({"text": ["a" * 100] * 300}), method)(tmp_path / name, index=False)
    monkeypatch.setattr(limits, limit, {"MAX_BYTES": 20_000, "MAX_ROWS": 299, "MAX_CELLS": 200}[limit])
    assert (tmp_path / name).stat().st_size < 20_000
    with pytest.raises(InputError, match="too large"):
        read_table(tmp_path / name)


def test_a_worksheet_reads_as_the_user_sees_it(tmp_path):
    header = ["Patient ID", "score", "sick", "seen"]
    rows = [["Cohort"], [], header, [7, 1.234, True, datetime(2024, 2, 1)], [], ["NA", 2.0]]
    book, path = save_workbook(tmp_path, notes=[["Read me"]], data=rows)
    book["data"]["A4"].number_format = "000"
    book.save(path)
    table = read_table(path, REQUIRED)
    assert table.text("patient_id").to_dict() == {4: "007", 6: "NA"}
    assert table.numbers("score").tolist() == [1.234, 2.0]
    assert (table.binary("sick")[4], table.dates("seen")[4]) == (1.0, datetime(2024, 2, 1))


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"a": [REQUIRED, [1, 2]], "b": [REQUIRED, [3, 4]]}, "'a', 'b' could each be the table"),
        ({"a": [REQUIRED, [1, "=1+1"]]}, "row 2: the formula in B2 has no saved result"),
        ({"a": [REQUIRED, [1, 2, 3]]}, "row 2: there is a value to the right"),
        ({"a": []}, "empty"),
    ],
)
def test_a_doubtful_workbook_is_refused(tmp_path, sheets, message):
    with pytest.raises(InputError, match=message):
        read_table(save_workbook(tmp_path, **sheets)[1], REQUIRED)


def test_where_no_column_is_required_a_known_one_picks_the_sheet(tmp_path):
    _, path = save_workbook(tmp_path, notes=[["Read me"]], data=[["Exam ID", "tb"], ["a", 1]])
    assert read_table(path, known=("patient_id", "exam_id")).text("exam_id").tolist() == ["a"]


def test_a_programs_frame_is_cleaned_as_a_file_is():
    table = table_of(pd.DataFrame({"site": [" e\u0301 ", " ", None]}, [7, 7, 8]), "the input")
    assert table.text("site").fillna("missing").tolist() == ["\u00e9", "missing", "missing"]


def test_a_formula_reads_as_its_saved_result(tmp_path):
    _, path = save_workbook(tmp_path, a=[REQUIRED, ["a", 5], [], ["b", "=B2*2"], ["c", 7]])
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>10</v>", content))
    assert read_table(path).numbers("score").to_dict() == {2: 5, 4: 10, 5: 7}


def test_parquet_types_become_text(tmp_path):
    columns = {
        "id": [10_000_000_000.0, None],
        "score": np.float32([0.1, np.nan]),
        "site": pd.Categorical([" a", "b"]),
        "codes": [[1, 2], None],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    frame = read_table(tmp_path / "t.parquet").frame.fillna("")
    assert frame.T.to_dict("list") == {1: ["10000000000", "0.1", "a", "[1, 2]"], 2: ["", "", "b", ""]}
