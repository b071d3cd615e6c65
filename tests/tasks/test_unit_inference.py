from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chordae.cohort.split_params import Split
from chordae.cohort.splitting import extend_ledger
from chordae.cohort.units import in_units
from chordae.core.errors import InputError
from chordae.tables.table import Table
from chordae.tasks.data import Data
from chordae.tasks.manifest import strata_of
from chordae.tasks.unit_inference import declare_unit

PATIENT = np.arange(80) // 4
OF_PATIENT, OF_RECORDING = PATIENT % 2, np.arange(80) % 3 // 2


def manifest(**columns):
    frame = pd.DataFrame({"patient_id": PATIENT, "path": [f"v\\{n}.mp4" for n in range(80)], **columns})
    return Table(Path("m.csv"), frame.astype("str").set_axis(frame.index + 2))


def declared(table, asked=None, labels=("sick",)):
    section = {}
    return section, " ".join(declare_unit(section, table, Data(labels=labels), asked))


def flipped(*positions):
    return np.where(np.isin(np.arange(80), positions), 1 - OF_PATIENT, OF_PATIENT)


def test_a_label_of_the_examination_changes_nothing():
    assert declared(manifest(sick=OF_PATIENT)) == ({}, "")
    assert declared(manifest(sick=OF_RECORDING, exam_id=np.arange(80))) == ({}, "")


def test_a_label_that_plainly_varies_makes_each_recording_a_case():
    section, said = declared(manifest(sick=OF_PATIENT, lines=OF_RECORDING), labels=("sick", "lines"))
    assert section == {"unit": "recording"}
    assert "Unit: recording, since lines varies in 20 of 20 examinations" in said
    assert "repeated on each recording, and predicted from that recording alone: sick." in said


def test_stray_rows_stop_it_with_both_ways_out():
    table = manifest(sick=flipped(5, 30))
    with pytest.raises(InputError, match=r"row 7 \('0'\), row 32 \('0'\): .*Correct these.*--unit recording"):
        declared(table)
    assert declared(table, "recording")[0] == {"unit": "recording"}


def test_a_stray_row_does_not_hide_behind_another_label():
    with pytest.raises(InputError, match=r"column 'sick', row 7 "):
        declared(manifest(sick=flipped(5), lines=OF_RECORDING), labels=("lines", "sick"))


def test_visits_without_an_exam_id_are_not_taken_for_recordings():
    second = np.arange(80) // 2 % 2
    with pytest.raises(InputError, match="changes with the date: tell the visits apart"):
        declared(manifest(sick=second, acquired_at=np.where(second, "2024-05-01", "2023-05-01")))


def test_the_stated_unit_is_held_to():
    with pytest.raises(InputError, match="different values"):
        declared(manifest(sick=OF_RECORDING), "examination")


def test_unscored_recordings_are_allowed_and_counted():
    section, said = declared(manifest(sick=[None, None, *map(str, OF_RECORDING[2:])]))
    assert section == {"unit": "recording", "unknown_labels": True}
    assert "sick in 2 recordings" in said


def test_a_recording_is_named_by_its_path_and_keeps_its_examination():
    once = in_units(manifest(exam_id=PATIENT + 100), "recording")
    assert once.frame.loc[6, ["exam_id", "examination"]].tolist() == ["v/4.mp4", "101"]
    pd.testing.assert_frame_equal(in_units(once, "recording").frame, once.frame)
    assert "examination" not in in_units(in_units(manifest(), "recording"), "recording").columns


def test_masks_take_no_unit():
    with pytest.raises(ValueError, match="a mask always belongs"):
        Data(labels=(), masks={}, unit="recording")


def test_folds_are_balanced_though_each_patient_has_many_grades():
    rng, grades = np.random.default_rng(0), ("0", "1", "2", "3", "4")
    level = np.clip(np.repeat(rng.normal(1.5, 0.7, 60), 8) + rng.normal(0, 1, 480), 0, 3).round().astype(int)
    level[:40:8] = 4  # which five patients have
    rows = pd.DataFrame(
        {
            "patient_id": (np.arange(480) // 8).astype(str),
            "grade": pd.Categorical.from_codes(level, grades),
            "split": None,
            "sha256": None,
        }
    )

    def folds(unit, seed):
        strata = strata_of(rows, Data(labels=["grade"], classes={"grade": grades}, unit=unit))
        ledger = extend_ledger(None, rows.assign(**strata), list(strata), Split(seed=seed))
        return pd.Series(level).groupby(rows["patient_id"].map(ledger.folds).fillna(-1))

    def imbalance(unit):
        return np.mean([folds(unit, seed).mean().std() for seed in range(8)])

    assert imbalance("recording") < 0.8 * imbalance("examination")
    assert (folds("recording", 0).max() == 4).sum() == 5
