"""A binary label's sample: its scores, the risks under each calibration, and the calls at a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from chordae.evaluation.calibration import Risk, reliability
from chordae.evaluation.clinical_utility import decision_curve, yield_at_top_fractions
from chordae.evaluation.delong import NormalEstimate, delong
from chordae.evaluation.discrimination import roc_curve
from chordae.evaluation.estimate import (
    ONE_CLASS,
    PERCENTILE,
    TOO_FEW,
    Estimate,
    enough_patients,
    minority_class_patients,
)
from chordae.evaluation.folds import ranks_within_folds
from chordae.evaluation.metric import Metric
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Cells, JointStatistic, MetricValues, Ranking
from chordae.evaluation.results import Estimates, Result
from chordae.evaluation.sample import Rows, Sample, Taken
from chordae.tasks.binary import metric_types as types

ROC, RELIABILITY, DECISION_CURVE, CAPACITY = "roc", "reliability.csv", "decision_curve.csv", "capacity.csv"


@dataclass(frozen=True, eq=False)
class BinarySample(Sample):
    """Its columns are `truth` and, if a threshold was fixed beforehand, `called`."""

    ranked_tables = (ROC, CAPACITY)

    risks: Mapping[str, Risk]  # by calibration
    sensitivity: float  # at which the specificity is read
    calibration: str = RAW  # the one that `risk` is under
    control_weight: float = 1.0  # in the figures of a ranking that depend on the prevalence

    @property
    def y(self) -> np.ndarray:
        return self["truth"]

    @property
    def score(self) -> np.ndarray:
        return self.risks[RAW].probability

    @property
    def risk(self) -> Risk:
        return self.risks[self.calibration]

    @property
    def has_both_classes(self) -> bool:
        return bool(self.y.any() and not self.y.all())

    @cached_property
    def minority_class_patients(self) -> float:
        return minority_class_patients(self.y, self.patient)

    @property
    def has_enough_patients(self) -> bool:
        return enough_patients(self.minority_class_patients)

    @cached_property
    def delong(self) -> NormalEstimate:
        return delong(self.y, self.score, self.patient)

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), risks=Taken(self.risks, rows))

    def aligned(self, fold: np.ndarray) -> Self:
        ranks = Risk.of_probability(ranks_within_folds(self.y, self.score, fold))
        return replace(self, risks={RAW: ranks}, calibration=RAW)

    def standing_for(self, whole: Self) -> Self:
        """Without the folds that have no case, a rare label would look commoner, and its AUPRC higher."""
        if not self.has_both_classes:
            return self
        odds, odds_of_whole = (y.sum() / (~y).sum() for y in (self.y, whole.y))
        return replace(self, control_weight=float(odds / odds_of_whole))

    def statistic_of_groups(self, groups: Sequence[Rows]) -> JointStatistic:
        cells, rankings = Cells.of(len(self.y), groups), list(map(self._ranking, groups))

        def figures(counts: np.ndarray) -> list[MetricValues]:
            totals = cells.sums(counts, self.patient, self._summed())
            return [
                self.take(rows)._figures(counts, ranking, sums)
                for rows, ranking, sums in zip(groups, rankings, totals, strict=True)
            ]

        return figures

    def estimates(self, observed: Mapping[str, float], resampled: MetricValues) -> Estimates:
        found = {
            (calibration, metric.name): sample._estimate(metric, observed, resampled)
            for calibration in self.risks
            for sample in [replace(self, calibration=calibration)]
            for metric in sample._listed()
        }
        if self.has_both_classes and found[RAW, "auroc"].method != PERCENTILE:
            found[RAW, "auroc_delong"] = Estimate(found[RAW, "auroc_delong"].value, note=TOO_FEW)
        if self.has_both_classes and (auprc := found[RAW, "auprc"]).method != PERCENTILE:
            chance = observed["prevalence"]
            found[RAW, "auprc_normalised"] = auprc.mapped(lambda value: (value - chance) / (1 - chance))
        return found

    def described(self, result: Result) -> Result:
        events = int(self.y.sum())
        return replace(
            result,
            events=events,
            minority_class_patients=self.minority_class_patients,
            calibration=self.calibration,
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        if not self.has_both_classes:
            return {}
        y, risks = self.y, {name: risk.probability for name, risk in self.risks.items()}
        return {
            ROC: _thinned(*roc_curve(y, self.score)),
            RELIABILITY: _stacked({name: reliability(y, risk, self.patient) for name, risk in risks.items()}),
            DECISION_CURVE: _stacked({name: decision_curve(y, risk) for name, risk in risks.items()}),
            CAPACITY: yield_at_top_fractions(y, self.score, self.control_weight),
        }

    def _applicable(self) -> list[Metric]:
        if self.calibration != RAW:
            return [metric for metric in self.metrics if isinstance(metric, types.RiskMetric)]
        return [m for m in self.metrics if "called" in self.columns or not isinstance(m, types.CallMetric)]

    def _listed(self) -> list[Metric]:
        """In the order of the rows of metrics.csv."""
        if self.has_both_classes or self.calibration != RAW:
            return self._applicable()
        return sorted(self._applicable(), key=lambda metric: metric.in_report)

    def _figure_name(self, metric: str) -> str:
        return metric if self.calibration == RAW else f"{self.calibration} {metric}"

    def _ranking(self, rows: Rows) -> Ranking:
        ranking = Ranking.of(self.y[rows], self.score[rows], self.patient[rows], self.sensitivity)
        return replace(ranking, control_weight=self.control_weight)

    def _summed(self) -> list[np.ndarray]:
        """The columns whose `totals` give the figures."""
        y, called = self.y, self.columns.get("called")
        columns = [] if called is None else [called & y, called & ~y]
        for risk in self.risks.values():
            columns += [risk.probability, (risk.probability - y) ** 2]
        return columns

    def _figures(self, counts: np.ndarray, ranking: Ranking, totals: np.ndarray) -> MetricValues:
        ranked, cases, controls = ranking.walk(counts)
        with np.errstate(invalid="ignore"):
            prevalence, *means = np.vstack([cases, totals]) / (cases + controls)
        if self.control_weight != 1:
            prevalence = prevalence / (prevalence + self.control_weight * (1 - prevalence))
        shared, auroc = (counts, self.patient, prevalence), ranked["auroc"]
        statistics = {
            Metric: types.LabelStatistics(*shared),
            types.RankingMetric: types.RankingStatistics(*shared, **ranked),
        }
        if "called" in self.columns:
            tp, fp, *means = means
            tn, fn = 1 - prevalence - fp, prevalence - tp
            statistics[types.CallMetric] = types.CallStatistics(*shared, tp, fp, tn, fn)
        figures: MetricValues = {}
        for calibration, mean_risk, brier in zip(self.risks, means[::2], means[1::2], strict=True):
            sample = replace(self, calibration=calibration)
            statistics[types.RiskMetric] = types.RiskStatistics(*shared, mean_risk, brier)
            for metric in sample._applicable():
                found = sample.figures([metric], statistics[type(metric)])
                figures |= {sample._figure_name(name): values for name, values in found.items()}
        # A resample that has lost a class is discarded for every figure.
        lost = np.isnan(auroc) & (len(ranking.cases) > 0 and len(ranking.controls) > 0)
        if not lost.any():
            return figures
        return {name: np.where(lost, np.nan, values) for name, values in figures.items()}

    def _estimate(self, metric: Metric, observed: Mapping[str, float], resampled: MetricValues) -> Estimate:
        if isinstance(metric, types.RankingMetric) and not self.has_both_classes:
            return Estimate(note=ONE_CLASS)
        name = self._figure_name(metric.name)
        value, values = observed.get(name, np.nan), resampled.get(name, np.empty(0))
        return metric.interval(self, value, values) or Estimate()


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["calibration"]).reset_index(level=0)


def _thinned(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """The points of a rising curve that matter on a grid of 500 by 500."""
    moves = np.diff(np.floor(500 * (x + y))) > 0
    kept = np.append(True, moves) | np.append(moves, True)
    return pd.DataFrame({"false_positive_rate": x[kept], "sensitivity": y[kept]})
