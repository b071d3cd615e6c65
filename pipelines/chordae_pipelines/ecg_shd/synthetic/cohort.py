"""A seeded cohort whose ECGs hint at its echocardiograms, with every awkward case planted in it."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from chordae_pipelines.ecg_shd.synthetic.echo import draw_echo
from chordae_pipelines.ecg_shd.synthetic.heart import draw_ecg, draw_intervals
from chordae_pipelines.ecg_shd.synthetic.layout import MISSING, Download, write_record

# The first patients, in order. Those from "reversible ischaemia" on stay in the cohort.
AWKWARD = (
    *("minor", "paced", "artifact", "reversal", "no rr", "echo first", "day 366", "prosthesis", "not tte"),
    *("flat lead", "missing lead"),
    *("reversible ischaemia", "day 365", "short gap", "earlier ecg"),
)
_REPORTS = {
    "paced": "Ventricular pacing",
    "artifact": "Baseline artifact",
    "reversal": "--- Suspect arm lead reversal ---",
    "reversible ischaemia": "ST changes suggest reversible ischemia",
}
_DAYS = {"echo first": -1, "day 366": 366, "day 365": 365}
_RACES = {
    "WHITE": 0.5,
    "BLACK/AFRICAN AMERICAN": 0.2,
    "HISPANIC OR LATINO": 0.12,
    "ASIAN": 0.1,
    "UNKNOWN": 0.08,
}


def synthesise(folder: Path, patients: int = 500, seed: int = 0) -> None:
    """A larger cohort of the same seed starts with the same patients."""
    download = Download(folder)
    for number in range(patients):
        quirk = AWKWARD[number] if number < len(AWKWARD) else ""
        _add_patient(download, np.random.default_rng([seed, number]), 10_000_000 + number, quirk)
    download.write()


def _add_patient(download: Download, rng: np.random.Generator, subject: int, quirk: str) -> None:
    age = 17 if quirk == "minor" else int(np.clip(rng.normal(66, 15), 18, 91))
    frailty = 0.6 * (age - 66) / 15 + 0.8 * rng.normal()
    burden = {part: 0.7 * frailty + 0.7 * rng.normal() for part in ("pump", "wall", "right", "fluid")}
    time = datetime(2150, 1, 1) + timedelta(minutes=int(rng.integers(4_000_000)))
    gender = rng.choice(["F", "M"])
    download.add("patients", subject_id=subject, gender=gender, anchor_age=age - 1, anchor_year=time.year - 1)
    _add_encounter(download, rng, subject, time)

    intervals, changes = draw_intervals(rng, burden), {"rr_interval": MISSING} if quirk == "no rr" else {}
    for moment in [time - timedelta(days=3)] * (quirk == "earlier ecg") + [time]:
        record = download.add_ecg(subject, moment, intervals, _REPORTS.get(quirk, ""), **changes)
        write_record(record, _damaged(draw_ecg(rng, burden, intervals), quirk))

    fields = draw_echo(rng, burden) | ({"av_leaflets": "Bioprosthetic AVR"} if quirk == "prosthesis" else {})
    days = _DAYS.get(quirk, min(round(np.exp(rng.normal(1.5, 2))), 360))
    download.add_echo(subject, time + timedelta(days=days), fields, "tee" if quirk == "not tte" else "tte")


def _damaged(millivolts: np.ndarray, quirk: str) -> np.ndarray:
    if quirk == "flat lead":
        millivolts[-1] = 0
    elif quirk in ("missing lead", "short gap"):
        millivolts[7, slice(1000, 1010) if quirk == "short gap" else slice(None)] = np.nan
    return millivolts


def _add_encounter(download: Download, rng: np.random.Generator, subject: int, time: datetime) -> None:
    race, setting = rng.choice(list(_RACES), p=list(_RACES.values())), rng.integers(5)
    hours = timedelta(hours=5)
    if setting < 2:
        stay = {"subject_id": subject, "intime": time - hours, "outtime": time + hours}
        download.add("icustays", **stay) if setting else download.add("edstays", **stay, race=race)
    start = time + hours * (2, -2, -2, 2, -500)[setting]  # the last two: an acute presentation, an outpatient
    times = {"admittime": start, "dischtime": start + 20 * hours}
    download.add("admissions", subject_id=subject, **times, admission_type="URGENT", race=race)
