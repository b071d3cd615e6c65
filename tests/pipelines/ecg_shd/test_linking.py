import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chordae.cohort.dated_labels import link_labels
from chordae.cohort.linking import Link, link
from chordae.core.errors import InputError

rows = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 6)), min_size=1, max_size=12)


def table(rows):
    frame = pd.DataFrame(rows, columns=["patient_id", "day"])
    return frame.assign(id=frame.index.astype("str"), time=pd.to_datetime(frame["day"], unit="D"))


@settings(max_examples=20)
@given(rows, rows, st.integers(0, 3), st.sampled_from(["after", "before", "either"]))
def test_the_link_is_that_of_a_plain_search(records, events, days, direction):
    allowed = range(0 if direction == "after" else -days, 1 + (0 if direction == "before" else days))
    expected = {}
    for record, (patient, day) in enumerate(records):
        gaps = {event: then - day for event, (own, then) in enumerate(events) if own == patient}
        if near := [(abs(gap), -gap, event) for event, gap in gaps.items() if gap in allowed]:
            expected[record] = min(near)[2]
    latest = {records[at][0]: at for at in sorted(expected, key=lambda at: (records[at][1], -at))}
    found = link(table(records), table(events), Link(days=days, direction=direction))
    assert dict(found[["record_id", "event_id"]].astype(int).to_numpy()) == expected
    assert set(found["record_id"][found["kept"]].astype(int)) == set(latest.values())


def linked(folder, labels, **rule):
    (folder / "ecgs.csv").write_text(
        "patient_id,path,acquired_at\n007,a.xml,2024-03-01 09:00\n007,b.xml,2024-03-20 "
        "15:00\n7,c.xml,2024-03-01 09:00\n"
    )
    (folder / "echoes.csv").write_text(f"Patient ID;Date;low_ef\n{labels}")
    return link_labels(
        folder / "ecgs.csv", folder / "echoes.csv", "date", Link(**rule), folder / "out" / "m.csv"
    )


def test_a_label_with_no_time_of_day_counts_for_that_days_recording(tmp_path):
    found = linked(tmp_path, "007;20.03.2024;yes\n7;29.02.2024;no\n")
    assert found.manifest[["path", "low_ef", "days_to_label"]].to_numpy().tolist() == [["../b.xml", "yes", 0]]
    assert [step.recordings for step in found.flow] == [3, 2, 1]
    assert len(linked(tmp_path, "007;20.03.2024;yes\n", one_a_patient=False, days=19).manifest) == 2
    assert len(linked(tmp_path, "007;20.03.2024;yes\n", one_a_patient=False, days=18).manifest) == 1


def test_labels_that_contradict_each_other_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"row 2 .*row 3 .*different labels at the same moment"):
        linked(tmp_path, "007;20.03.2024;yes\n007;20.03.2024;no\n")
