"""What a label describes: a whole examination, or each recording.

Where it is each recording, that recording becomes an examination of its own, whose `exam_id` is its path. So
nothing that trains, scores or evaluates needs to know, and the patient stays the unit of splits.
"""

from dataclasses import replace
from typing import Final, Literal

import pandas as pd

from chordae.cohort.manifest import file_paths
from chordae.tables.table import Table

Unit = Literal["examination", "recording"]
EXAMINATION: Final = "examination"
RECORDING: Final = "recording"


def in_units(table: Table, unit: Unit) -> Table:
    """With an `exam_id` for each case. The table's own is kept beside it, as `examination`."""
    if unit != RECORDING:
        return table
    paths, own = file_paths(table), table.find("exam_id")
    columns = {own or "exam_id": paths}
    if own and not table.find(EXAMINATION) and table.text(own).count() and not table.text(own).equals(paths):
        columns[EXAMINATION] = table.text(own)
    return replace(table, frame=table.frame.assign(**columns))


def case_names(cases: pd.DataFrame, unit: Unit) -> pd.DataFrame:
    """The columns that begin a row of predictions. `path` tells its readers that it is a recording's."""
    names = cases[["patient_id", "exam_id"]]
    return names.assign(path=names["exam_id"]) if unit == RECORDING else names
