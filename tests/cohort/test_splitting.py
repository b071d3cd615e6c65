from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.cohort.ledger import Ledger
from chordae.cohort.split_params import Split
from chordae.cohort.splitting import crosses_split, extend_ledger
from chordae.core.errors import InputError
from chordae.core.hashing import dvc_hash


def rows_of(labels, first=0, **columns):
    ids = [f"P{first + index}" for index in range(len(labels))]
    rows = {
        "patient_id": ids,
        "exam_id": ids,
        "sha256": ids,
        "split": None,
        "sick": np.array(labels, float),
    } | columns
    return pd.DataFrame(rows).set_axis(range(2, len(ids) + 2))


def extended(ledger, rows, **rule):
    return extend_ledger(ledger, rows, ["sick"], Split(**rule))


labels = st.lists(st.booleans(), min_size=1, max_size=80)


@given(labels, st.integers(0, 99))
def test_splits_and_folds_are_stratified_whatever_the_order_of_rows(sick, seed):
    rows = rows_of(sick)
    ledger = extended(None, rows, seed=seed)
    assert ledger == extended(None, pd.concat([rows, rows]).sample(frac=1, random_state=seed), seed=seed)
    for _, patients in rows.groupby("sick")["patient_id"]:
        assert abs((patients.map(ledger.splits) == "test").sum() - 0.2 * len(patients)) <= 0.5
        sizes = Counter(patients.map(ledger.folds).dropna())
        assert np.ptp([sizes[fold] for fold in range(5)]) <= 1
    assert set(ledger.folds) == {
        patient for patient, split in ledger.splits.items() if split == "development"
    }


@given(labels, labels)
def test_nobody_moves_as_patients_come_go_return_and_change_label(early, late):
    first = extended(None, rows_of(early))
    second = extended(first, rows_of(late, first=1000))
    third = extended(second, pd.concat([rows_of(np.logical_not(early)), rows_of(late, first=1000)]))
    assert first.splits.items() <= second.splits.items()
    assert first.folds.items() <= second.folds.items()
    assert third == second


def test_renamed_patients_keep_their_split():
    rows = rows_of([0, 1] * 20)
    ledger = extended(None, rows)
    renamed = rows.assign(patient_id=rows["patient_id"].str.removeprefix("P"))
    assert (
        renamed["patient_id"]
        .map(extended(ledger, renamed).splits)
        .equals(rows["patient_id"].map(ledger.splits))
    )
    with pytest.raises(InputError, match="merged has recordings from two splits"):
        extended(ledger, rows.assign(patient_id="merged"))


def test_a_cohort_that_grows_by_one_patient_at_a_time_keeps_its_share():
    ledger, sick = None, np.arange(50) % 2
    for size in range(1, 51):
        ledger = extended(ledger, rows_of(sick[:size]))
    assert Counter(ledger.splits.values())["test"] == 10


def test_a_split_column_is_honoured_and_validation_is_the_first_fold():
    ledger = extended(
        None, rows_of([0, 1] * 4, split=["test"] * 2 + ["validation"] * 2 + ["development"] * 4)
    )
    assert [patient for patient, split in ledger.splits.items() if split == "test"] == ["P0", "P1"]
    assert [patient for patient, fold in ledger.folds.items() if fold == 0] == ["P2", "P3"]


def test_a_split_column_that_contradicts_the_ledger_is_refused_by_row():
    ledger = extended(None, rows_of([0, 1], split=["test", "development"]))
    with pytest.raises(InputError, match=r"row 3 \(P1 is in development\)"):
        extended(ledger, rows_of([0, 1], split=["test", "test"]))


def test_another_rule_is_refused_but_folds_can_be_dealt_again():
    rows = rows_of([0, 1] * 20)
    ledger = extended(None, rows)
    with pytest.raises(InputError, match=r"split\.seed is 1, but the ledger was drawn with 0"):
        extended(ledger, rows, seed=1)
    redealt = extended(ledger, rows, folds=3)
    assert (redealt.splits, set(redealt.folds.values())) == (ledger.splits, {0, 1, 2})


def test_by_time_development_holds_nothing_from_the_held_out_period():
    dates = pd.to_datetime(["2023-12-31 23:59", "2024-01-01 00:00", "2020-01-01 00:00", "2024-06-01 00:00"])
    rows = rows_of([0] * 4, acquired_at=dates, patient_id=["early", "late", "both", "both"])
    rule = {"by": "time", "test_from": "2024-01-01"}
    assert extended(None, rows, **rule).splits == {"early": "development", "late": "test", "both": "test"}
    with pytest.raises(InputError, match="row 2, 3, 4, 5: 'acquired_at' is empty"):
        extended(None, rows.assign(acquired_at=pd.NaT), **rule)


@pytest.mark.parametrize(("sites", "named"), [(["North", "South"], "south"), ([1.0, 2.0], 2)])
def test_by_site_matches_names_in_any_case_and_numbers(sites, named):
    rows, rule = rows_of([0, 1], centre=sites), {"by": "site", "site_column": "centre"}
    assert extended(None, rows, test_sites=[named], **rule).splits == {"P0": "development", "P1": "test"}
    with pytest.raises(InputError, match="names east"):
        extended(None, rows, test_sites=["East"], **rule)


def test_a_development_patient_who_returns_in_the_held_out_period_or_site_is_found():
    dates = pd.to_datetime(["2023-05-01", "2024-05-01", "2024-05-01"])
    table = rows_of([0] * 3, split=["development"] * 2 + ["test"], split_is_stated=False, acquired_at=dates)
    by_site = Split(by="site", site_column="centre", test_sites=["South"])
    assert crosses_split(table, Split(by="time", test_from="2024-01-01")).tolist() == [False, True, False]
    assert crosses_split(table.assign(centre=["SOUTH", "North", "South"]), by_site).tolist() == [
        True,
        False,
        False,
    ]
    assert not crosses_split(table, Split()).any()


def test_swapping_train_and_validation_is_refused():
    ledger = extended(None, rows_of([0, 1], split=["validation", "development"]))
    with pytest.raises(InputError, match="row 2, 3: a patient has moved"):
        extended(ledger, rows_of([0, 1], split=["development", "validation"]))


def with_gate(ledger):
    return replace(ledger, owed_to_gate={})


@given(labels, st.lists(labels, min_size=1, max_size=4), st.sampled_from([0.1, 0.3, 0.5]))
def test_the_gate_takes_its_share_of_each_class_of_newcomers_and_nobody_else(early, weeks, share):
    rows = rows_of(early)
    first = extended(None, rows)
    ledger = with_gate(first)
    for week, sick in enumerate(weeks, start=1):
        rows = pd.concat([rows, rows_of(sick, first=1000 * week)])
        before, ledger = ledger, extended(ledger, rows, gate_share=share)
        assert ledger.extends(before)
    assert "gate" not in extended(first, rows).splits.values(), "it is empty until the study retrains"
    assert extended(ledger, rows, gate_share=share) == ledger
    assert all(ledger.splits[patient] == "development" for patient in ledger.folds)
    for _, patients in rows[len(early) :].groupby("sick")["patient_id"]:
        assert abs((patients.map(ledger.splits) == "gate").sum() - share * len(patients)) <= 0.5 + 1e-6


def test_the_gate_takes_nobody_from_a_held_out_site():
    rule = {"by": "site", "site_column": "centre", "test_sites": ["South"], "gate_share": 0.5}
    rows = rows_of([0] * 42, centre=["North", "South"] * 21)
    ledger = extended(with_gate(extended(None, rows[:2], **rule)), rows, **rule)
    assert Counter(zip(rows["centre"], rows["patient_id"].map(ledger.splits), strict=True)) == {
        ("North", "development"): 11,
        ("North", "gate"): 10,
        ("South", "test"): 21,
    }


def test_a_split_column_can_name_the_gate_and_cannot_take_a_patient_out_of_it():
    ledger = extended(None, rows_of([0, 1], split=["gate", "development"]))
    assert ledger.splits == {"P0": "gate", "P1": "development"}
    with pytest.raises(InputError, match=r"row 2 \(P0 is in gate\)"):
        extended(ledger, rows_of([0, 1], split="development"))


def test_a_ledger_names_its_parents_only_when_it_changes(tmp_path):
    path = tmp_path / "ledger.json"
    extended(None, rows_of([0, 1])).save(path)
    parent = dvc_hash(path)
    extended(Ledger.load(path), rows_of([0, 1])).save(path)
    assert dvc_hash(path) == parent
    extended(Ledger.load(path), rows_of([0, 1, 1])).save(path)
    assert Ledger.load(path).lineage == [parent]


def test_the_ledger_survives_saving_and_refuses_a_newer_format(tmp_path):
    path, ledger = tmp_path / "ledger.json", extended(None, rows_of([0, 1] * 5))
    ledger.save(path)
    assert Ledger.load(path) == ledger
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="format 2"):
        Ledger.load(path)
