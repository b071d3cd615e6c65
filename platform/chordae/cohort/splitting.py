"""Gives each new patient a split and a fold. A patient already in the ledger keeps theirs."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from chordae.cohort.ledger import Ledger
from chordae.cohort.manifest import DEVELOPMENT, GATE, TEST, VALIDATION
from chordae.cohort.split_params import Split
from chordae.core.errors import InputError, first_few


def extend_ledger(ledger: Ledger | None, rows: pd.DataFrame, labels: Sequence[str], rule: Split) -> Ledger:
    """`rows` are the manifest's, with each file's `sha256`. A `split` in them comes before the rule.

    `labels` name the columns to stratify by, which hold 0 and 1, or categories.
    """
    settings = rule.model_dump(mode="json")
    ledger = ledger or Ledger(settings, {}, {}, {})
    drawn_with = Split(**ledger.rule).model_dump(mode="json")  # a later parameter takes its default
    for key, value in settings.items():
        if key not in ("folds", "gate_share") and value != drawn_with[key]:
            raise InputError(
                f"split.{key} is {value!r}, but the ledger was drawn with {drawn_with[key]!r}, and a "
                "patient's split never changes. Restore the value, or start a new study."
            )
    if rule.cross_validates:
        _refuse_stated_hold_out(rows)
    ledger = _with_recordings(ledger, rows)
    splits = _stated_splits(rows, ledger) | ledger.splits
    strata = _strata(rows, labels)
    new_rows = rows[~rows["patient_id"].isin(list(splits))]
    owed = ledger.owed_to_gate
    if owed is not None:
        gated, owed = _draw_gate(_open_to_gate(new_rows, rows, rule), owed, strata, rule.gate_share)
        splits |= dict.fromkeys(gated, GATE)
        new_rows = new_rows[~new_rows["patient_id"].isin(gated)]
    if rule.cross_validates:
        splits |= dict.fromkeys(new_rows["patient_id"], DEVELOPMENT)
    elif rule.by == "patient":
        splits |= _draw_splits(_shuffled(new_rows["patient_id"], rule.seed), splits, strata, rule.test_share)
    else:
        held_out = _held_out(new_rows, rows, rule).groupby(new_rows["patient_id"].to_numpy()).any()
        splits |= {patient: TEST if is_held else DEVELOPMENT for patient, is_held in held_out.items()}
    folds = ledger.folds if rule.folds == ledger.rule["folds"] else {}
    validation = rows["patient_id"][rows["split"] == VALIDATION]
    if len(validation):
        _require_same_validation(rows, folds)
    folds = dict.fromkeys(validation, 0) | folds
    unassigned = (patient for patient in strata if splits[patient] == DEVELOPMENT and patient not in folds)
    open_folds = range(1 if len(validation) else 0, rule.folds)
    folds |= _assign_folds(_shuffled(unassigned, rule.seed), folds, strata, open_folds)
    return replace(ledger, rule=settings, splits=splits, folds=folds, owed_to_gate=owed)


def crosses_split(examinations: pd.DataFrame, rule: Split) -> pd.Series:
    """A development patient's later examinations in the held-out period or site: neither split's."""
    by_rule = (examinations["split"] == DEVELOPMENT) & ~examinations["split_is_stated"]
    if rule.by == "time":
        return by_rule & (examinations["acquired_at"] >= pd.Timestamp(rule.test_from))
    if rule.by == "site":
        return by_rule & _site_names(examinations[rule.site_column]).isin(map(_site_name, rule.test_sites))
    return by_rule & False


def _with_recordings(ledger: Ledger, rows: pd.DataFrame) -> Ledger:
    """A new identifier with known recordings is a known patient, as when a spreadsheet turns 007 into 7."""
    pairs = rows[["sha256", "patient_id"]].dropna().to_numpy().tolist()
    splits = dict(ledger.splits)
    for sha256, patient in pairs:
        if patient not in ledger.splits and sha256 in ledger.owners:
            before = ledger.splits[ledger.owners[sha256]]
            if splits.setdefault(patient, before) != before:
                raise InputError(f"the new patient {patient} has recordings from two splits of the ledger.")
    return replace(ledger, splits=splits, owners=ledger.owners | dict(sorted(pairs)))


def _stated_splits(rows: pd.DataFrame, ledger: Ledger) -> dict[str, str]:
    stated = rows.dropna(subset="split").drop_duplicates("patient_id")[["patient_id", "split"]]
    stated = stated.replace({"split": {VALIDATION: DEVELOPMENT}})
    conflicts = [
        f"row {row} ({patient} is in {ledger.splits[patient]})"
        for row, patient, split in stated.itertuples()
        if patient in ledger.splits and ledger.splits[patient] != split
    ]
    if conflicts:
        raise InputError(
            f"the split column contradicts the ledger at {first_few(conflicts)}. "
            "A patient's split never changes: correct the column, or start a new study."
        )
    return dict(stated.to_numpy().tolist())


def _refuse_stated_hold_out(rows: pd.DataFrame) -> None:
    if len(stated := rows.index[rows["split"].isin([TEST, VALIDATION])]):
        raise InputError(
            f"the split column holds out row {first_few(dict.fromkeys(stated))}, but cross-validation tests "
            "and learns from every patient. Remove the column, or use `split.by: patient`."
        )


def _require_same_validation(rows: pd.DataFrame, folds: dict[str, int]) -> None:
    stated = rows[rows["split"].notna() & rows["patient_id"].isin(list(folds))].drop_duplicates("patient_id")
    moved = stated[(stated["split"] == VALIDATION) != (stated["patient_id"].map(folds) == 0)]
    if len(moved):
        raise InputError(
            f"the split column contradicts the ledger at row {first_few(moved.index)}: a patient has moved "
            "between train and validation. Correct the column, or start a new study."
        )


def _strata(rows: pd.DataFrame, labels: Sequence[str]) -> dict[str, str]:
    """Each patient's rarest class or positive label, or '' for none."""
    if not labels:
        return dict.fromkeys(sorted(rows["patient_id"]), "")
    positive = (pd.get_dummies(rows[list(labels)]) == 1).groupby(rows["patient_id"].to_numpy()).any()
    rarest_first = positive[positive.sum().sort_values(kind="stable").index]
    return rarest_first.idxmax(axis=1).where(positive.any(axis=1), "").to_dict()


def _shuffled(patients: Iterable[str], seed: int) -> list[str]:
    """By hash, so that the order depends neither on the manifest's nor on a library's generator."""
    return sorted(set(patients), key=lambda patient: hashlib.sha256(f"{seed}:{patient}".encode()).digest())


def _open_to_gate(new_rows: pd.DataFrame, rows: pd.DataFrame, rule: Split) -> list[str]:
    """A held-out site must decide nothing. A held-out period has every new patient, so it must share."""
    patients = set(new_rows["patient_id"])
    if rule.by == "site":
        patients -= set(new_rows["patient_id"][_held_out(new_rows, rows, rule)])
    return _shuffled(patients, rule.seed)


def _draw_gate(
    patients: list[str], owed: dict[str, float], strata: dict[str, str], share: float
) -> tuple[list[str], dict[str, float]]:
    """What is owed is carried over, so that patients who arrive one at a time give the same share."""
    gated, owed = [], dict(owed)
    for patient in patients:
        due = owed.get(strata[patient], 0) + share
        owed[strata[patient]] = round(due - (due >= 0.5), 9)
        if due >= 0.5:
            gated.append(patient)
    return gated, owed


def _draw_splits(
    patients: list[str], known: dict[str, str], strata: dict[str, str], share: float
) -> dict[str, str]:
    sizes = Counter(strata[patient] for patient in strata if known.get(patient) in (DEVELOPMENT, TEST))
    held = Counter(strata[patient] for patient in strata if known.get(patient) == TEST)
    drawn = {}
    for patient in patients:
        stratum = strata[patient]
        sizes[stratum] += 1
        is_test = held[stratum] + 0.5 <= share * sizes[stratum]
        held[stratum] += is_test
        drawn[patient] = TEST if is_test else DEVELOPMENT
    return drawn


def _held_out(new_rows: pd.DataFrame, rows: pd.DataFrame, rule: Split) -> pd.Series:
    """The rows of the held-out period or site. One such row takes its patient to the test split."""
    column = rule.site_column or "acquired_at"
    values = new_rows[column]
    unknown = (
        values.isna() if rule.by == "time" else values.groupby(new_rows["exam_id"]).transform("count") == 0
    )
    if unknown.any():
        where = first_few(dict.fromkeys(values.index[unknown]))
        raise InputError(f"row {where}: {column!r} is empty, and a split by {rule.by} needs it.")
    if rule.by == "time":
        return values >= pd.Timestamp(rule.test_from)
    sites = set(map(_site_name, rule.test_sites))
    present = set(_site_names(rows[column]).dropna())
    if absent := sites - present:
        raise InputError(
            f"split.test_sites names {first_few(sorted(absent))}, "
            f"but {column!r} holds only {first_few(sorted(present), 12)}."
        )
    return _site_names(values).isin(sites)


def _site_names(values: pd.Series) -> pd.Series:
    return values.map(_site_name, na_action="ignore")


def _site_name(site: object) -> str:
    """YAML reads the site 01 as the number 1."""
    name = str(site).removesuffix(".0").casefold()
    return str(int(name)) if name.isdecimal() else name


def _assign_folds(
    patients: list[str], known: dict[str, int], strata: dict[str, str], open_folds: range
) -> dict[str, int]:
    """Each patient joins the fold with the fewest of their stratum, and then the fewest in all."""
    of_stratum = Counter((strata[patient], fold) for patient, fold in known.items() if patient in strata)
    sizes = Counter(fold for patient, fold in known.items() if patient in strata)
    assigned = {}
    for patient in sorted(patients, key=strata.__getitem__):
        stratum = strata[patient]
        _, _, fold = min((of_stratum[stratum, fold], sizes[fold], fold) for fold in open_folds)
        of_stratum[stratum, fold] += 1
        sizes[fold] += 1
        assigned[patient] = fold
    return assigned
