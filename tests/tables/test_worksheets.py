"""A worksheet gives what its author sees in it, or stops."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chordae.core.errors import InputError
from chordae.tables.reading import read_table
from chordae.tasks.predictions import read_predictions

SAMPLES = Path(__file__).with_name("samples")
ROWS = [["patient_id", "age", "site"], ["a", 40, "North"], ["b", 50, "South"], ["c", 60, "East"]]


def saved(folder, rows, *merged, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    if change:
        change(book.active)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def cells(path, required=("patient_id",)):
    frame = read_table(path, required).frame.fillna("")
    return [list(frame.columns), *frame.to_numpy().tolist()]


def test_hidden_rows_stop_the_reading_and_both_ways_out_work(tmp_path):
    source = SAMPLES / "hidden-rows" / "predictions.xlsx"
    with pytest.raises(InputError, match=r"12 hidden rows.*unhide them.*delete them"):
        read_predictions(source)
    sheet = openpyxl.load_workbook(source).active
    visible = [row for at, row in enumerate(sheet.values, 1) if not sheet.row_dimensions[at].hidden]
    expected = read_predictions(source.with_name("expected.csv")).frame
    pd.testing.assert_frame_equal(read_predictions(saved(tmp_path, visible)).frame, expected)
    for row in sheet.row_dimensions.values():
        row.hidden = False
    sheet.parent.save(tmp_path / "all.xlsx")
    assert len(read_predictions(tmp_path / "all.xlsx").frame) == 72


@pytest.mark.parametrize(
    "hide",
    [
        lambda sheet: sheet.row_dimensions.group(3, 4, hidden=True),
        lambda sheet: [setattr(sheet.row_dimensions[row], "height", 0.1) for row in (3, 4)],
    ],
    ids=["a collapsed group", "no height"],
)
def test_rows_are_hidden_in_other_ways_too(tmp_path, hide):
    with pytest.raises(InputError, match=r"2 hidden rows with values \(3 to 4\)"):
        read_table(saved(tmp_path, ROWS, change=hide))


def test_a_hidden_title_or_blank_row_and_an_open_group_stop_nothing(tmp_path):
    def change(sheet):
        sheet.row_dimensions[1].hidden = sheet.row_dimensions[9].hidden = True
        sheet.row_dimensions.group(4, 5)

    assert len(read_table(saved(tmp_path, [["Cohort"], *ROWS], change=change)).frame) == 3


def test_a_hidden_column_stops_only_what_would_use_it(tmp_path):
    path = saved(tmp_path, ROWS, change=lambda sheet: sheet.column_dimensions.group("A", "B", hidden=True))
    table = read_table(path, ["patient_id"])
    assert (table.text("patient_id")[2], table.text("site")[2]) == ("a", "North")
    with pytest.raises(InputError, match=r"'age' is hidden. Unhide it"):
        table.numbers("age")


def test_a_merged_site_belongs_to_each_of_its_rows():
    folder = SAMPLES / "merged-cells"
    found, expected = (
        read_predictions(folder / name, ["site"]) for name in ("predictions.xlsx", "expected.csv")
    )
    pd.testing.assert_frame_equal(found.frame, expected.frame)


@pytest.mark.parametrize("required", [("patient_id",), ()])
def test_merged_titles_and_headings_are_no_part_of_the_table(tmp_path, required):
    rows = [
        ["Cohort"],
        [],
        ["patient_id", "Findings", None, "site"],
        [None, "b", "c"],
        ["p", "no", None, "A"],
    ]
    path = saved(
        tmp_path, [*rows, [], ["q", "no", "yes"]], "A1:D2", "A3:A4", "B3:C3", "D3:D4", "B5:C5", "D5:D7"
    )
    expected = [["patient_id", "b", "c", "site"], ["p", "no", "no", "A"], ["q", "no", "yes", "A"]]
    assert cells(path, required) == expected


def test_a_column_that_is_merged_only_to_be_wider_stays_one(tmp_path):
    path = saved(tmp_path, [["patient_id", None, "age"], ["a", None, 40]], "A1:B1", "A2:B2")
    assert cells(path) == [["patient_id", "age"], ["a", "40"]]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("ABC"), st.integers(1, 60)), min_size=1, max_size=4))
def test_merging_a_columns_runs_changes_nothing(tmp_path_factory, runs):
    sites = [site for site, length in runs for _ in range(length)]
    rows = [["patient_id", "site"], *([f"p{at}", site] for at, site in enumerate(sites))]
    ends = pd.Series([length for _, length in runs]).cumsum() + 1
    merged = [f"B{end - length + 1}:B{end}" for end, (_, length) in zip(ends, runs, strict=True)]
    assert cells(saved(tmp_path_factory.mktemp("runs"), rows, *merged)) == rows


def test_a_formula_with_no_result_is_found_in_any_cell(tmp_path):
    with pytest.raises(InputError, match="row 2: the formula in A2 has no saved result"):
        read_table(saved(tmp_path, [ROWS[0], ["=1+1", 40, "North"], ROWS[2]]))
