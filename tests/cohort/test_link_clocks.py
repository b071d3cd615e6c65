"""Two hospital systems agree on the day, at best."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chordae.cli.commands import link as link_command
from chordae.cohort.dated_labels import link_labels
from chordae.cohort.linking import Link, link
from chordae.core.errors import InputError

SAMPLES = Path(__file__).parents[1] / "tables" / "samples" / "link-time-zone"


def linked(folder, ecg, *echoes, **options):
    (folder / "ecgs.csv").write_text(f"patient_id,path,acquired_at\na,a.xml,{ecg}\n")
    rows = "".join(f"a,{time},{number}\n" for number, time in enumerate(echoes))
    (folder / "echoes.csv").write_text(f"patient_id,date,echo\n{rows}")
    link_command(folder / "ecgs.csv", folder / "echoes.csv", "date", folder / "out.csv", **options)
    return pd.read_csv(folder / "out.csv").iloc[0]


def test_a_zone_in_one_table_alone_is_refused(tmp_path):
    def labelled(name):
        return link_labels(
            SAMPLES / "recordings.csv", SAMPLES / name, "study_date", Link(), tmp_path / "m.csv"
        )

    with pytest.raises(
        InputError, match=r"recordings.csv, column 'acquired_at', row 2.*no time zone.*echoes"
    ):
        labelled("echoes.csv")
    assert labelled("expected.csv").manifest[["low_ef", "days_to_label"]].to_numpy().tolist() == [
        ["1", 0.083]
    ]


@pytest.mark.parametrize(
    ("ecg", "echo", "later", "days"),
    [
        ("2024-03-10 09:00", "2024-03-10 08:50", "2024-09-02 14:00", -0.007),
        ("2024-03-10T10:05+10:00", "2024-03-10T09:55+10:00", "2024-09-02T14:00+10:00", -0.007),
        ("2024-03-10T00:05Z", "2024-03-10T09:55+10:00", "2024-09-02T14:00+10:00", -0.007),
        ("2024-03-10T21:00-08:00", "2024-03-10", "2024-09-02", 0),
        ("2024-03-10", "2024-03-10T07:00+10:00", "2024-09-02T14:00+10:00", 0),
    ],
)
def test_an_echo_on_the_ecgs_local_day_is_taken(tmp_path, ecg, echo, later, days):
    found = linked(tmp_path, ecg, echo, later)
    assert (found["echo"], found["days_to_label"]) == (0, days)
    assert pd.Timestamp(found["acquired_at"]).isoformat() == pd.Timestamp(ecg).isoformat()


def test_exact_times_can_be_asked_for(tmp_path):
    assert (
        linked(tmp_path, "2024-03-10 09:00", "2024-03-10 08:50", "2024-09-02", exact_times=True)["echo"] == 1
    )


@settings(max_examples=20)
@given(st.lists(st.integers(-80, 80), min_size=1, max_size=5), st.sampled_from(["after", "before", "either"]))
def test_the_window_is_of_whole_days_and_the_nearest_in_it_is_taken(hours, direction):
    start = pd.Timestamp("2024-03-10 09:30")
    times = start + pd.to_timedelta(hours, "h")
    events = pd.DataFrame({"id": range(len(hours)), "patient_id": "a", "time": times})
    found = link(events[:1].assign(time=start), events, Link(days=2, direction=direction))
    allowed = range(0 if direction == "after" else -2, 1 if direction == "before" else 3)
    within = [
        gap for gap, time in zip(hours, times, strict=True) if (time.date() - start.date()).days in allowed
    ]
    nearest = sorted(within, key=lambda gap: (abs(gap), -gap))[:1]
    assert (found["days"] * 24).round().tolist() == nearest
