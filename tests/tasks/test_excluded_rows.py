from pathlib import Path

import pandas as pd
from hypothesis import assume, given
from hypothesis import strategies as st

from chordae.tables.table import Table
from chordae.tasks.excluded_rows import rows_to_judge

ROW = st.tuples(
    st.sampled_from("ABCDEF"), st.sampled_from(["0", "0", "1", None]), st.sampled_from([None, "lost"])
)


@given(st.lists(ROW, min_size=1, max_size=10))
def test_what_stays_is_scored_and_of_no_marked_patient_and_the_rest_is_told(rows):
    learnt = {patient for patient, mark, cause in rows if mark == "1" and not cause}
    kept = [at for at, (patient, _, cause) in enumerate(rows) if not cause and patient not in learnt]
    assume(kept)
    frame = pd.DataFrame(rows, columns=["Patient ID", "Learnt From", "unscored_cause"], dtype="str")
    table, warnings = rows_to_judge(Table(Path("scores.csv"), frame))
    assert table.frame.index.tolist() == kept
    assert bool(warnings) == (len(kept) < len(rows) or any(rows[at][1] is None for at in kept))
    assert not any("lost" in warning for warning in warnings)


def test_another_tools_table_is_taken_as_it_is():
    table = Table(Path("scores.csv"), pd.DataFrame({"patient_id": ["A"], "y_tb": "1", "p_tb": "0.5"}))
    assert rows_to_judge(table) == (table, [])
