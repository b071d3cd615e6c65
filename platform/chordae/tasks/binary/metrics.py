"""Every figure for one binary label, in one group of rows."""

from dataclasses import dataclass, replace

import numpy as np

from chordae.evaluation import small_sample
from chordae.evaluation.calibration import Risk, calibration_slope, expected_calibration_error
from chordae.evaluation.delong import delong
from chordae.evaluation.estimate import Estimate, effective_patients, is_ample, percentile, smaller_class
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Figures, Ranking, weighted_sums

# The metrics that a recalibration changes.
OF_RISKS = ("mean_predicted", "cil", "calibration_slope", "brier", "brier_skill", "ece")

ONE_CLASS = "one class only"
TOO_FEW = "too few patients for an interval"

Estimates = dict[tuple[str, str], Estimate]  # by calibration and metric


def specificity_name(sensitivity: float) -> str:
    return f"specificity_at_{100 * sensitivity:g}_sensitivity"


@dataclass(frozen=True)
class Outcome:
    """One model's rows for one label. The label of each is known."""

    y: np.ndarray
    patient: np.ndarray
    risks: dict[str, Risk]  # by calibration
    called: np.ndarray | None = None  # at a threshold that was fixed beforehand

    @property
    def score(self) -> np.ndarray:
        return self.risks[RAW].probability

    @property
    def has_both_classes(self) -> bool:
        return bool(self.y.any() and not self.y.all())

    def take(self, rows: np.ndarray) -> "Outcome":
        risks = {name: risk.take(rows) for name, risk in self.risks.items()}
        return Outcome(
            self.y[rows], self.patient[rows], risks, None if self.called is None else self.called[rows]
        )


class BinaryStatistic:
    """Keeps row numbers, not a copy of the rows: a large evaluation holds hundreds of these at once."""

    def __init__(self, outcome: Outcome, rows: np.ndarray, sensitivity: float) -> None:
        self.outcome, self.rows, self.sensitivity = outcome, rows, sensitivity
        self.ranking = Ranking.of(outcome.y[rows], outcome.score[rows], outcome.patient[rows], sensitivity)

    def __call__(self, counts: np.ndarray) -> Figures:
        y, called = self.outcome.y[self.rows], self.outcome.called
        columns = {"rows": np.ones(len(y)), "cases": y}
        for name, risk in self.outcome.risks.items():
            probability = risk.probability[self.rows]
            columns |= {f"{name} risk": probability, f"{name} error": (probability - y) ** 2}
        if called is not None:
            columns |= {"hits": called[self.rows] & y, "alarms": called[self.rows] & ~y}
        totals = weighted_sums(counts, self.outcome.patient[self.rows], list(columns.values()))
        with np.errstate(invalid="ignore", divide="ignore"):
            figures = self._figures(dict(zip(columns, totals / totals[0], strict=True)), self.ranking(counts))
        if y.all() or not y.any():
            return figures
        return {
            name: np.where(np.isnan(figures["auroc"]), np.nan, values) for name, values in figures.items()
        }

    def _figures(self, mean: Figures, ranked: Figures) -> Figures:
        prevalence = mean["cases"]
        figures = {
            "prevalence": prevalence,
            "auroc": ranked["auroc"],
            "auprc": ranked["auprc"],
            "auprc_normalised": (ranked["auprc"] - prevalence) / (1 - prevalence),
            specificity_name(self.sensitivity): ranked["specificity"],
        }
        for name in self.outcome.risks:
            figures[f"{name} mean_predicted"] = mean[f"{name} risk"]
            figures[f"{name} cil"] = prevalence - mean[f"{name} risk"]
            figures[f"{name} brier"] = mean[f"{name} error"]
            figures[f"{name} brier_skill"] = 1 - mean[f"{name} error"] / (prevalence * (1 - prevalence))
        if "hits" in mean:
            hits, alarms = mean["hits"], mean["alarms"]
            cleared = 1 - prevalence - alarms
            figures["sensitivity"], figures["specificity"] = hits / prevalence, cleared / (1 - prevalence)
            figures["ppv"], figures["npv"] = hits / (hits + alarms), cleared / (1 - hits - alarms)
            figures["f1"], figures["accuracy"] = 2 * hits / (prevalence + hits + alarms), hits + cleared
        return figures

    def estimates(self, observed: dict[str, float], resampled: Figures) -> Estimates:
        group = self.outcome.take(self.rows)
        raw = {"prevalence": small_sample.proportion(group.y, group.patient, resampled["prevalence"])}
        raw |= _discrimination(group, self.sensitivity, observed, resampled)
        if group.called is not None:
            raw |= _classification(group.y, group.called, group.patient, resampled)
        estimates = {(RAW, metric): estimate for metric, estimate in raw.items()}
        for name in group.risks:
            figures = _calibration(group, name, observed, resampled)
            estimates |= {(name, metric): estimate for metric, estimate in figures.items()}
        return estimates


def _discrimination(
    group: Outcome, sensitivity: float, observed: dict[str, float], resampled: Figures
) -> dict[str, Estimate]:
    specificity = specificity_name(sensitivity)
    names = ["auroc", "auprc", "auprc_normalised", specificity]
    if not group.has_both_classes:
        return dict.fromkeys(["auroc_delong", *names], Estimate(note=ONE_CLASS))
    y, score, patient = group.y, group.score, group.patient
    patients, prevalence = smaller_class(y, patient), observed["prevalence"]
    found = {name: percentile(observed[name], resampled[name]) for name in names}

    def unsound(name: str, proportion: float) -> bool:
        return not (found[name].method and is_ample(patients, proportion))

    wald = delong(y, score, patient)
    found["auroc_delong"] = Estimate(wald.value, max(wald.lower, 0), min(wald.upper, 1), "DeLong")
    if unsound("auroc", wald.value):
        found["auroc"] = replace(
            small_sample.auroc_score(y, score, patient), discarded=found["auroc"].discarded
        )
        found["auroc_delong"] = Estimate(wald.value, note=TOO_FEW)
    if unsound("auprc", max(observed["auprc"], 0.5)):  # a low one is usual for a rare label, and is sound
        found["auprc"] = small_sample.average_precision_binomial(
            observed["auprc"], effective_patients(patient[y])
        )
        found["auprc_normalised"] = found["auprc"].mapped(
            lambda value: (value - prevalence) / (1 - prevalence)
        )
    if unsound(specificity, observed[specificity]):
        found[specificity] = small_sample.specificity_by_order(
            observed[specificity], y, score, patient, sensitivity
        )
    return found


def _classification(
    y: np.ndarray, called: np.ndarray, patient: np.ndarray, resampled: Figures
) -> dict[str, Estimate]:
    right = y == called
    among = {"sensitivity": y, "specificity": ~y, "ppv": called, "npv": ~called, "accuracy": np.ones_like(y)}
    found = {
        name: small_sample.proportion(right[rows], patient[rows], resampled[name])
        for name, rows in among.items()
    }
    return found | {"f1": small_sample.f1(y, called, patient, resampled["f1"])}


def _calibration(
    group: Outcome, name: str, observed: dict[str, float], resampled: Figures
) -> dict[str, Estimate]:
    y, patient, risk = group.y, group.patient, group.risks[name].probability
    ample = is_ample(smaller_class(y, patient))
    found = {
        metric: percentile(observed[f"{name} {metric}"], resampled[f"{name} {metric}"])
        for metric in ("mean_predicted", "cil", "brier", "brier_skill")
    }
    if not ample:
        found["mean_predicted"] = small_sample.bounded_mean(risk, patient)
        found["cil"] = small_sample.bounded_mean(y - risk, patient, low=-1)
        found["brier"] = small_sample.bounded_mean((y - risk) ** 2, patient)
        found["brier_skill"] = Estimate(observed[f"{name} brier_skill"], note=TOO_FEW)
    # Noise alone raises the ECE, and raises it again in a resample, so a percentile interval would miss.
    found["ece"] = Estimate(expected_calibration_error(y, risk))
    if not group.has_both_classes:
        return found | dict.fromkeys(("brier_skill", "calibration_slope"), Estimate(note=ONE_CLASS))
    return found | {"calibration_slope": calibration_slope(y, group.risks[name].log_odds, patient)}
