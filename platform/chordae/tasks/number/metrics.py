"""A number's metrics, and how anyone's estimates are read and compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from chordae.evaluation.comparison import Pair
from chordae.evaluation.conformal import LEVEL
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.jackknife import JackknifePair, jackknife_metric
from chordae.evaluation.metric import (
    CORRELATION,
    HIGHER,
    LOWER,
    NEITHER,
    POSITIVE,
    SHARE,
    SHARED_IN_ERROR,
    Metric,
)
from chordae.evaluation.rater_agreement import Ratings
from chordae.evaluation.sample import Sample
from chordae.evaluation.wilson import clustered_wilson
from chordae.tables.table import Table
from chordae.tasks.binary.comparison import BinaryPair
from chordae.tasks.evaluation import LabelledRows
from chordae.tasks.metrics import Metrics
from chordae.tasks.number import formulas
from chordae.tasks.number.baseline import baseline_of
from chordae.tasks.number.cut_offs import CutOff, stated_cut_offs
from chordae.tasks.number.labels import read_number
from chordae.tasks.number.sample import NumberSample, cut_off_sample
from chordae.tasks.number.scores import NumberScores

ERROR, AGREEMENT, ASSOCIATION, INTERVALS = "Error", "Agreement", "Correlation", "Prediction intervals"


def _coverage_interval(sample: Sample, *_: object) -> Estimate | None:
    if not (given := np.isfinite(sample["covered"])).any():
        return None
    return replace(clustered_wilson(sample["covered"][given], sample.patient[given]), rows=int(given.sum()))


_error = partial(jackknife_metric, section=ERROR)
_size = partial(_error, limits=POSITIVE, inflation=SHARED_IN_ERROR)
_agreement = partial(jackknife_metric, section=AGREEMENT, signed=True)
_correlation = partial(jackknife_metric, section=ASSOCIATION, limits=CORRELATION, compared=True)
# These are in the label's unit.
ERRORS = (
    _size("mae", "MAE", LOWER, formulas.mae, key=True, compared=True),
    _size("baseline_mae", "MAE of the mean", NEITHER, formulas.baseline_mae, inflation=1),
    _error("mae_minus_baseline", "Model minus mean", LOWER, formulas.mae_minus_baseline, signed=True),
    _size("rmse", "RMSE", LOWER, formulas.rmse, key=True, compared=True),
    _agreement("bias", "Bias", NEITHER, formulas.bias, key=True, compared=False, ideal=0, inflation=1),
    _agreement("loa_lower", "Lower limit", NEITHER, partial(formulas.limit_of_agreement, -1)),
    _agreement("loa_upper", "Upper limit", NEITHER, partial(formulas.limit_of_agreement, 1)),
)
UNITLESS = (
    _error("r2", "R²", HIGHER, formulas.r2, limits=(-np.inf, 1), compared=True, macro=True),
    _correlation("pearson", "Pearson’s r", HIGHER, formulas.pearson, within_folds=True),
    _correlation("spearman", "Spearman’s ρ", HIGHER, formulas.spearman, within_folds=True),
    _correlation("icc", "ICC", HIGHER, formulas.icc),
    _correlation("ccc", "CCC", HIGHER, formulas.ccc),
    _agreement(
        "calibration_slope", "Slope", NEITHER, formulas.calibration_slope, signed=False, ideal=1, digits=2
    ),
)
COVERAGE = Metric(
    "interval_coverage",
    "Interval coverage",
    NEITHER,
    partial(formulas.mean_where_given, "covered"),
    _coverage_interval,
    key=True,
    compared=False,
    section=INTERVALS,
    ideal=LEVEL,
    limits=SHARE,
)
WIDTH = Metric(
    "interval_width",
    "Mean width",
    LOWER,
    partial(formulas.mean_where_given, "width"),
    lambda sample, value, resampled: Estimate(value),
    section=INTERVALS,
)


class NumberMetrics(Metrics):
    metrics = (*ERRORS, *UNITLESS, COVERAGE, WIDTH)
    columns_needed = "y_<label> and estimate_<label>"

    @property
    def scores(self) -> NumberScores:
        return NumberScores(self.target)

    def parse(self, table: Table) -> dict[str, pd.Series]:
        scores = self.scores
        optional = filter(table.find, [scores.mean_column])
        columns = {name: table.numbers(name) for name in (*scores.score_columns, *optional)}
        columns |= {
            each.call_column: table.binary(each.call_column)
            for each in stated_cut_offs(self.target.name, table.columns)
        }
        for name, values in columns.items():
            table.refuse(values.isna(), name, "the prediction is missing")
        truth = read_number(table, scores.truth_column, self.coding)
        return columns | self._parse_interval(table) | {scores.truth_column: truth}

    def samples(self, labelled: LabelledRows) -> list[Sample]:
        rows, (means, origin) = labelled.rows, baseline_of(labelled)
        number = self._sample(labelled, (*ERRORS, *UNITLESS))
        columns, metrics = {**number.columns, "baseline": means}, list(number.metrics)
        lower, upper = rows.reindex(columns=self.scores.interval_columns).to_numpy(float).T
        if (given := np.isfinite(lower)).any():
            inside = (lower <= number["truth"]) & (number["truth"] <= upper)
            columns |= {"covered": np.where(given, inside, np.nan), "width": upper - lower}
            metrics += [COVERAGE, replace(WIDTH, digits=metrics[0].digits)]
        notes = {ERROR: [f"For {self.target.name}, “the mean” is {origin}."]}
        number = replace(number, columns=columns, metrics=metrics, notes=notes)
        return [number, *(cut_off_sample(each, number, labelled) for each in self._cut_offs(labelled))]

    def pairs(self, a: LabelledRows, b: LabelledRows) -> list[Pair]:
        """A cut-off that either table states is applied to both."""
        compared = [each for each in (*ERRORS, *UNITLESS) if each.compared]
        first, second = (self._sample(side, compared) for side in (a, b))
        calls = f"A cut-off of {self.target.name} is called where the estimate crosses it."
        at_cut_offs = [
            BinaryPair(
                cut_off_sample(each, first, a), cut_off_sample(each, second, b), calls, in_verdict=False
            )
            for each in self._cut_offs(a, b)
        ]
        return [JackknifePair(first, second), *at_cut_offs]

    def parse_calls(self, table: Table) -> pd.Series:
        return read_number(table, "call", self.coding)

    def reader_pairs(self, labelled: LabelledRows, calls: pd.Series) -> list[Pair]:
        measured = {self.scores.score_columns[0]: calls.to_numpy(float)}
        rows = labelled.rows.drop(columns=[each.call_column for each in self._cut_offs(labelled)])
        return self.pairs(labelled, replace(labelled, rows=rows.assign(**measured)))

    def ratings(self, labelled: LabelledRows, calls: Mapping[str, pd.Series]) -> Ratings:
        model = self._sample(labelled, ())
        readers = {reader: measured.to_numpy(float) for reader, measured in calls.items()}
        return Ratings("icc", "ICC", formulas.icc_of, model["truth"], model["predicted"], readers)

    def _sample(self, labelled: LabelledRows, metrics: Sequence[Metric]) -> NumberSample:
        scores = NumberScores(labelled.target)
        names = {"truth": scores.truth_column, "predicted": scores.score_columns[0]}
        columns = {name: labelled.rows[column].to_numpy(float) for name, column in names.items()}
        digits = digits_for(labelled.model.predictions.frame[scores.truth_column])
        metrics = [replace(each, digits=digits) if each in ERRORS else each for each in metrics]
        return NumberSample(self.target.kind, self.target.name, metrics, labelled.patient, columns)

    def _cut_offs(self, *sides: LabelledRows) -> list[CutOff]:
        stated = (each for side in sides for each in stated_cut_offs(self.target.name, side.rows.columns))
        return list(dict.fromkeys(stated))

    def _parse_interval(self, table: Table) -> dict[str, pd.Series]:
        """A row may have no interval, as where a fold had too few patients to fit one."""
        names = self.scores.interval_columns
        if not any(map(table.find, names)):
            return {}
        lower, upper = map(table.numbers, names)
        table.refuse(lower.isna() != upper.isna(), names[0], f"give both this and {names[1]}, or neither")
        table.refuse(lower > upper, names[0], f"above {names[1]}")
        return dict(zip(names, (lower, upper), strict=True))


def digits_for(truth: pd.Series) -> int:
    """Decimals that show a thousandth of the label's spread or so: 2 for an age, and 4 for a share."""
    spread = truth.astype(float).std()
    return int(np.clip(3 - np.floor(np.log10(spread)), 0, 12)) if spread > 0 else 3
