"""A binary label's metrics, and the risks and calls that its scores become."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation import recalibration
from chordae.evaluation.calibration import Risk
from chordae.evaluation.comparison import Pair
from chordae.evaluation.metric import HIGHER, LOWER, NEITHER, SHARE, Metric
from chordae.evaluation.recalibration import OWN_FOLD, PLATT, PLATT_DEVELOPMENT, PRIOR_SHIFT, RAW, REGISTERED
from chordae.evaluation.sample import EVERY_ROW, Sample
from chordae.tables.table import Table
from chordae.tasks.binary import intervals as ci
from chordae.tasks.binary.columns import constant_probability, fold_risks, parse_probabilities, parse_risks
from chordae.tasks.binary.comparison import NO_THRESHOLD, SPECIFICITY_AT, BinaryPair, threshold_of
from chordae.tasks.binary.intervals import mean_of, proportion_interval
from chordae.tasks.binary.metric_types import CallMetric, RankingMetric, RiskMetric
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tasks.binary.sample import BinarySample
from chordae.tasks.binary.scores import operating_points
from chordae.tasks.evaluation import LabelledRows
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.metrics import Metrics

# A formula gets the BinarySample `s`, and the statistics `r` that `metric_types.py` lists for its type.
# `r.mean(values)` gives any other mean over rows.
METRICS = (
    Metric(
        "prevalence",
        "Prevalence",
        NEITHER,
        lambda s, r: r.prevalence,
        ci.prevalence,
        in_report=False,
        inflation=1,
    ),
    RankingMetric("auroc", "AUROC", HIGHER, lambda s, r: r.auroc, ci.auroc, key=True, macro=True),
    RankingMetric("auprc", "AUPRC", HIGHER, lambda s, r: r.auprc, ci.auprc, compared=True),
    RankingMetric(
        "auprc_normalised",
        "AUPRC, normalised",
        HIGHER,
        lambda s, r: (r.auprc - r.prevalence) / (1 - r.prevalence),
        limits=(-np.inf, 1),
    ),
    RankingMetric(
        SPECIFICITY_AT,
        "Specificity at {}% sensitivity",
        HIGHER,
        lambda s, r: r.specificity,
        ci.specificity_at_sensitivity_interval,
        compared=True,
    ),
    RankingMetric("auroc_delong", "AUROC, by DeLong", HIGHER, None, ci.delong, in_report=False),
    CallMetric(
        "sensitivity",
        "Sensitivity",
        HIGHER,
        lambda s, r: r.tp_share / r.prevalence,
        proportion_interval(lambda s: s.y),
        compared=True,
    ),
    CallMetric(
        "specificity",
        "Specificity",
        HIGHER,
        lambda s, r: r.tn_share / (1 - r.prevalence),
        proportion_interval(lambda s: ~s.y),
        compared=True,
    ),
    CallMetric(
        "ppv",
        "PPV",
        HIGHER,
        lambda s, r: r.tp_share / (r.tp_share + r.fp_share),
        proportion_interval(lambda s: s["called"]),
    ),
    CallMetric(
        "npv",
        "NPV",
        HIGHER,
        lambda s, r: r.tn_share / (1 - r.tp_share - r.fp_share),
        proportion_interval(lambda s: ~s["called"]),
    ),
    CallMetric(
        "accuracy",
        "Accuracy",
        HIGHER,
        lambda s, r: r.tp_share + r.tn_share,
        proportion_interval(lambda s: EVERY_ROW),
        key=True,
    ),
    CallMetric(
        "f1", "F1", HIGHER, lambda s, r: 2 * r.tp_share / (r.prevalence + r.tp_share + r.fp_share), ci.f1
    ),
    RiskMetric(
        "mean_predicted",
        "Mean predicted",
        NEITHER,
        lambda s, r: r.mean_risk,
        mean_of(lambda y, p: p),
        limits=SHARE,
    ),
    RiskMetric(
        "cil",
        "Observed minus predicted",
        NEITHER,
        lambda s, r: r.prevalence - r.mean_risk,
        mean_of(lambda y, p: y - p, low=-1),
        key=True,
        compared=False,
        ideal=0,
        limits=(-1, 1),
        inflation=1,
        signed=True,
    ),
    RiskMetric(
        "brier",
        "Brier score",
        LOWER,
        lambda s, r: r.brier,
        mean_of(lambda y, p: (y - p) ** 2),
        compared=True,
        limits=SHARE,
    ),
    RiskMetric(
        "brier_skill",
        "Brier skill",
        HIGHER,
        lambda s, r: 1 - r.brier / (r.prevalence * (1 - r.prevalence)),
        ci.brier_skill,
        limits=(-np.inf, 1),
    ),
    RiskMetric("ece", "ECE", LOWER, None, ci.ece),
    RiskMetric(
        "calibration_slope",
        "Calibration slope",
        NEITHER,
        None,
        ci.slope,
        key=True,
        compared=False,
        ideal=1,
        digits=2,
    ),
)


def binary_sample(
    label: str,
    y: np.ndarray,
    patient: np.ndarray,
    risks: Mapping[str, Risk],
    called: np.ndarray | None,
    options: EvaluationOptions,
) -> BinarySample:
    """`risks` are by calibration, with the raw scores first. Other tasks build on this too."""
    percent = f"{100 * options.sensitivity:g}"
    # Users see a frozen model's calibration, or a study's, or else a shift that was asked for.
    fitted = [PLATT_DEVELOPMENT, PLATT] if options.registered else [PRIOR_SHIFT]
    seen = fitted if options.frozen is None else [REGISTERED]
    calibration = next((name for name in [OWN_FOLD, *seen] if name in risks), RAW)
    metrics = [replace(m, name=m.name.format(percent), title=m.title.format(percent)) for m in METRICS]
    columns = {"truth": y} if called is None else {"truth": y, "called": called}
    return BinarySample("binary", label, metrics, patient, columns, risks, options.sensitivity, calibration)


class BinaryMetrics(Metrics):
    metrics = METRICS
    columns_needed = "y_<label> and p_<label>"

    def parse(self, table: Table) -> dict[str, pd.Series]:
        label = self.target.name
        columns = parse_probabilities(table, [label]) | {f"y_{label}": table.binary(f"y_{label}")}
        if table.find(f"raw_{label}") and table.find(threshold := f"threshold_{label}"):
            columns[threshold] = constant_probability(table, threshold)
        return columns

    def parse_fold_columns(self, table: Table) -> dict[str, pd.Series]:
        columns = parse_risks(table, self.scores.outputs)
        if table.find(call := self.scores.call_column):
            columns[call] = table.binary(call)
            table.refuse(columns[call].isna(), call, "the call is missing")
        return columns

    def samples(self, labelled: LabelledRows) -> list[Sample]:
        label, options, patient = self.target.name, labelled.model.options, labelled.patient
        y, score = _arrays(labelled)
        point = operating_points(labelled.model.applicable_fit(label)).get(label)
        risks = {RAW: (raw := Risk.of_probability(score))}
        if label in options.priors:
            risks[PRIOR_SHIFT] = recalibration.prior_shift(raw, options.priors[label])
        if labelled.model.is_cross_validated:
            risks |= fold_risks(labelled.rows, label)
            # A frozen model's threshold is for its own scores, not for those of the folds' models.
            called = _calls(labelled, options.thresholds.get(label) if options.frozen is None else None)
            return [binary_sample(label, y, patient, risks, called, options)]
        if point:
            risks[PLATT_DEVELOPMENT] = Risk.of_log_odds(point.log_odds(score))
        if options.frozen and isinstance(frozen := options.frozen.get(label), Calibrator):
            risks[REGISTERED] = Risk.of_log_odds(frozen.log_odds(score))
        # A study fits nothing on its held-out rows.
        if not (options.registered and point) and recalibration.can_cross_fit(y, patient):
            risks[PLATT] = recalibration.out_of_fold_platt(y, raw, patient, options.seed)
        threshold = options.thresholds.get(label, point.threshold if point else None)
        called = None if threshold is None else score >= threshold
        return [binary_sample(label, y, patient, risks, called, options)]

    def pairs(self, a: LabelledRows, b: LabelledRows) -> list[Pair]:
        first, second = (threshold_of(each.model, each.target.name) for each in (a, b))
        samples = _raw_sample(a, first.value), _raw_sample(b, second.value)
        return [BinaryPair(*samples, f"{first.sentence} {second.sentence}", first.warnings + second.warnings)]

    def parse_calls(self, table: Table) -> pd.Series:
        return table.binary("call")

    def reader_pairs(self, labelled: LabelledRows, calls: pd.Series) -> list[Pair]:
        threshold = threshold_of(labelled.model, self.target.name)
        model = _raw_sample(labelled, threshold.value)
        reader = replace(model, columns={**model.columns, "called": calls.to_numpy(bool)})
        advice = [f"{threshold.sentence} Give the model's own with --threshold."]
        warnings = advice if threshold.origin == NO_THRESHOLD else threshold.warnings
        return [BinaryPair(model, reader, threshold.sentence, warnings, has_scores=False)]


def _arrays(labelled: LabelledRows) -> tuple[np.ndarray, np.ndarray]:
    rows, label = labelled.rows, labelled.target.name
    return rows[f"y_{label}"].to_numpy(bool), rows[f"p_{label}"].to_numpy(float)


def _calls(labelled: LabelledRows, threshold: float | None) -> np.ndarray | None:
    """Without a threshold, those that each row's own fold made, if the table has them."""
    if threshold is not None:
        return _arrays(labelled)[1] >= threshold
    calls = labelled.rows.get(f"call_{labelled.target.name}")
    return None if calls is None else calls.to_numpy(bool)


def _raw_sample(labelled: LabelledRows, threshold: float | None) -> BinarySample:
    (y, score), label = _arrays(labelled), labelled.target.name
    risks = {RAW: Risk.of_probability(score)}
    return binary_sample(
        label, y, labelled.patient, risks, _calls(labelled, threshold), labelled.model.options
    )
