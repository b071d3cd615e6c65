"""Joins two sides of a comparison by identifier, never by the order of their rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.evaluation.calibration import Risk
from chordae.evaluation.comparison import Pair
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import patient_codes
from chordae.tables.header import normalise_name
from chordae.tasks.binary.metrics import Outcome
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.tasks.classes.metrics import ClassStatistic
from chordae.tasks.classes.sample import class_arrays, class_outcomes, class_rule
from chordae.tasks.evaluation_options import EvaluationOptions, operating_point
from chordae.tasks.predictions import TEST, Predictions, choose

DEFAULT_THRESHOLD = 0.5
UNCHOSEN = "the default, as no threshold was given"


@dataclass(frozen=True)
class Side:
    name: str  # as reports call it
    source: str  # as messages call it: the file
    predictions: Predictions
    variant: str
    own_points: Mapping[str, OperatingPoint] = field(default_factory=dict)  # as in a Plan

    def rows(self, split: str) -> pd.DataFrame:
        """A table with no splits is taken whole, and the join leaves the rows of the other side's split."""
        return self.predictions.rows(self.variant, ALL if self.predictions.splits == [ALL] else split)

    def threshold(self, plan: EvaluationOptions, split: str, label: str) -> tuple[float, str]:
        """The threshold for this side's calls, and where it came from."""
        given = {normalise_name(name): value for name, value in plan.thresholds.items()}
        if normalise_name(label) in given:
            return given[normalise_name(label)], "as given"
        if (own := self.predictions.own_threshold(label)) is not None:
            return own, "the model's own"
        if point := self._fitted(plan, split, label):
            if self.variant == MAIN and label in self.own_points:
                return point.threshold, "the model's own"
            return point.threshold, f"fixed on development rows for {point.sensitivity:.0%} sensitivity"
        return DEFAULT_THRESHOLD, UNCHOSEN

    def shortfalls(self, plan: EvaluationOptions, split: str, label: str) -> list[str]:
        """A study's report gives its own."""
        point = (
            None if plan.registered or self.predictions.labels[label] else self._fitted(plan, split, label)
        )
        if point and point.shortfall and point.threshold == self.threshold(plan, split, label)[0]:
            return [f"{self.name}, {label}: {point.shortfall}"]
        return []

    def _fitted(self, plan: EvaluationOptions, split: str, label: str) -> OperatingPoint | None:
        held_out = split != self.predictions.development_split
        plan = replace(plan, own_points=self.own_points)
        return operating_point(self.predictions, plan, self.variant, label) if held_out else None

    def calls(self, plan: EvaluationOptions, split: str, label: str) -> str:
        threshold, origin = self.threshold(plan, split, label)
        return f"{self.name} calls a score of {threshold:.3g} or more positive ({origin})."


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    warnings: list[str]


def common_split(sides: Sequence[Side], wanted: str | None) -> str:
    split_sides = [side for side in sides if side.predictions.splits != [ALL]]
    splits = list(dict.fromkeys(split for side in split_sides for split in side.predictions.splits)) or [ALL]
    if wanted is None and TEST not in splits and len(splits) > 1:
        raise InputError(
            f"{split_sides[0].source}: no split is 'test'. Choose among {first_few(splits)} with --split."
        )
    split = choose(wanted or (TEST if TEST in splits else splits[0]), splits, "the split")
    for side in sides:
        if side.rows(split).empty:
            raise InputError(f"{side.source}: no row is in the split {split!r}.")
    return split


def pair_models(a: Side, b: Side, plan: EvaluationOptions, labels: Sequence[str] = ()) -> Pairing:
    split = common_split([a, b], plan.split)
    left, right, warnings = _join(a, b, split)
    theirs = {normalise_name(label): label for label in b.predictions.labels}
    shared = [label for label in labels or a.predictions.labels if normalise_name(label) in theirs]
    if not shared:
        raise InputError(
            f"{a.source} and {b.source} share no label: the first has "
            f"{first_few(labels or a.predictions.labels)}, and the second {first_few(theirs.values())}."
        )
    every = {normalise_name(label) for label in labels or [*a.predictions.labels, *theirs]}
    if alone := sorted(every - set(map(normalise_name, shared))):
        warnings.append(f"Not compared, since only one side has it: {first_few(alone)}.")
    patient = patient_codes(left["patient_id"])
    pairs: list[Pair] = []
    for label in shared:
        one, other = _Labelled(a, left, label), _Labelled(b, right, theirs[normalise_name(label)])
        known = _agreed(one, other)
        if unpaired := int((one.truth.notna() != other.truth.notna()).sum()):
            warnings.append(
                f"{label}: {unpaired:,} examinations are labelled on one side only, and are left out."
            )
        if known.any():
            pairs += _pairs(one, other, known, patient[known], plan, split)
            warnings += [line for own in (one, other) for line in own.side.shortfalls(plan, split, own.label)]
        else:
            warnings.append(f"{label} is not compared: no shared examination has this label.")
    if not pairs:
        raise InputError(f"{a.source} and {b.source} share no labelled examination.")
    return Pairing(pairs, warnings)


def _join(a: Side, b: Side, split: str) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    left, right = a.rows(split), b.rows(split)
    key = "exam_id" if "exam_id" in left and "exam_id" in right else "patient_id"
    for side, rows in ((a, left), (b, right)):
        if len(repeats := rows.index[rows[key].duplicated(keep=False)]):
            raise InputError(
                f"{side.source}, rows {first_few(repeats)}: patients repeat, "
                "so both tables need an exam_id to be joined."
            )
    position = pd.Index(right[key]).get_indexer(left[key])
    shared, warnings = int((position >= 0).sum()), []
    if not shared:
        raise InputError(f"{a.source} and {b.source} share no {key}. Identifiers are text: 007 is not 7.")
    if shared < max(len(left), len(right)):
        warnings.append(
            f"The cohorts differ: {a.name} has {len(left):,} examinations and {b.name} has {len(right):,}. "
            f"Only the {shared:,} in both are compared."
        )
    left, right = left[position >= 0], right.iloc[position[position >= 0]]
    _refuse(a, left, b, right, left["patient_id"].to_numpy() != right["patient_id"].to_numpy(), "patient_id")
    return left, right, warnings


def _refuse(
    a: Side, left: pd.DataFrame, b: Side, right: pd.DataFrame, differs: np.ndarray, column: str
) -> None:
    if differs.any():
        raise InputError(
            f"{a.source}, row {left.index[differs][0]}, and {b.source}, row {right.index[differs][0]}: "
            f"the same examination has two values of {column}. In all, {differs.sum():,} disagree."
        )


@dataclass(frozen=True)
class _Labelled:
    side: Side
    rows: pd.DataFrame
    label: str

    @property
    def classes(self) -> tuple[str, ...]:
        return self.side.predictions.labels[self.label]

    @property
    def truth(self) -> pd.Series:
        values = self.rows[f"y_{self.label}"].reset_index(drop=True)
        return values.map(normalise_name, na_action="ignore") if self.classes else values


def _agreed(one: _Labelled, other: _Labelled) -> np.ndarray:
    """The rows that both sides label. They must label them alike, or the comparison is of two questions."""
    if set(map(normalise_name, one.classes)) != set(map(normalise_name, other.classes)):
        raise InputError(
            f"{one.side.source} and {other.side.source} have different classes for {one.label!r}."
        )
    known = (one.truth.notna() & other.truth.notna()).to_numpy()
    differs = known & (one.truth != other.truth).to_numpy()
    _refuse(one.side, one.rows, other.side, other.rows, differs, f"y_{one.label}")
    return known


def _pairs(
    one: _Labelled,
    other: _Labelled,
    known: np.ndarray,
    patient: np.ndarray,
    plan: EvaluationOptions,
    split: str,
) -> Iterator[Pair]:
    names = (one.side.name, other.side.name, split)
    if not one.classes:
        a, b = (
            scored_outcome(
                each.rows[known], each.label, patient, each.side.threshold(plan, split, each.label)[0]
            )
            for each in (one, other)
        )
        calls = " ".join(each.side.calls(plan, split, each.label) for each in (one, other))
        yield Pair(*names, one.label, a, b, calls=calls)
        return
    # Each side's probabilities in the order of the first side's classes.
    first, second = (
        class_arrays(
            each.rows[known], each.label, [choose(name, each.classes, "the class") for name in one.classes]
        )
        for each in (one, other)
    )
    joint = (ClassStatistic(truth, called, patient, len(one.classes)) for truth, _, called in (first, second))
    calls = " ".join(
        f"For {one.label}, {each.side.name} calls {class_rule(each.side.predictions, each.label)}."
        for each in (one, other)
    )
    yield Pair(*names, one.label, next(joint), next(joint), calls=calls)
    outcomes = (class_outcomes(*side, patient) for side in (first, second))
    for name, a, b in zip(one.classes, *outcomes, strict=True):
        yield Pair(*names, f"{one.label}_{name}", a, b, of_one_class=True)


def scored_outcome(rows: pd.DataFrame, label: str, patient: np.ndarray, threshold: float) -> Outcome:
    score = rows[f"p_{label}"].to_numpy(float)
    return Outcome(
        rows[f"y_{label}"].to_numpy(bool), patient, {RAW: Risk.of_probability(score)}, score >= threshold
    )
