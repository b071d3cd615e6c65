"""The verdict's warnings about binary labels."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from chordae.core.errors import first_few
from chordae.evaluation.discrimination import ROUNDING
from chordae.evaluation.estimate import FEW_PATIENTS, Estimate
from chordae.evaluation.logistic import MINIMUM_SLOPE
from chordae.evaluation.recalibration import FOLDS, PLATT, PLATT_DEVELOPMENT
from chordae.evaluation.results import Group, Result
from chordae.report import formatting as text
from chordae.tasks.binary.report.methods_text import development_points
from chordae.tasks.binary.scores import MEANING, RAW_SCORE, operating_points
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import weaker_subgroups

# Miscalibration is worth a warning when it is both certain and at least this large.
TOLERATED_RISK_ERROR = 0.1  # of the prevalence
TOLERATED_SLOPES = (0.8, 1.25)


def about_fits(evaluation: Evaluation) -> Iterator[str]:
    """Calibrators and thresholds that rest on too little."""
    predictions, options, points = evaluation.predictions, evaluation.options, development_points(evaluation)
    for group, result in evaluation.whole(
        evaluation.variants[0], predictions.development_split or ""
    ).items():
        point, auroc = points.get(group.label), result.get("auroc").value
        if point and (auroc < 0.5 or point.slope <= MINIMUM_SLOPE):
            yield (
                f"{group.label}: the development AUROC is {text.number(auroc)}"
                f"{', below chance' if auroc < 0.5 else ''}. "
                f"The calibrator keeps the ranking as it is, with a slope of {point.slope:.2g}, "
                "but its risks and the threshold are unreliable."
            )
    points, labels = points | operating_points(options.carried or {}), defaultdict(list)
    for label in filter(points.__contains__, predictions.names):
        point = points[label]
        if point.warning and options.thresholds.get(label, point.threshold) == point.threshold:
            labels[point.warning].append(label)
    yield from (f"{text.listing(names)}: {warning}" for warning, names in labels.items())


def about_performance(evaluation: Evaluation) -> Iterator[str]:
    leading, options = evaluation.leading, evaluation.options

    def where(test: Callable[[Group, Result], bool], warning: str) -> Iterator[str]:
        if labels := [group.label for group, result in leading.items() if test(group, result)]:
            yield (
                f"{text.listing(labels)}: {warning}" if len(leading) > 1 else warning[0].upper() + warning[1:]
            )

    def risk(result: Result, metric: str) -> Estimate:
        return result.get(metric, result.calibration)

    def mean_risk_is_off(result: Result, sign: int) -> bool:
        cil, prevalence = risk(result, "cil"), result.get("prevalence").value
        return (
            min(sign * cil.lower, sign * cil.upper) > 0 and abs(cil.value) > TOLERATED_RISK_ERROR * prevalence
        )

    def slope_is_off(result: Result) -> bool:
        slope, (low, high) = risk(result, "calibration_slope"), TOLERATED_SLOPES
        return (slope.upper < 1 and slope.value < low) or (slope.lower > 1 and slope.value > high)

    def few(_: Group, result: Result) -> bool:
        return bool(result.tables) and result.smaller_class < FEW_PATIENTS

    def misses_target(group: Group, result: Result) -> bool:
        fitted = PLATT_DEVELOPMENT in result.calibrations and group.label not in options.thresholds
        return (
            fitted
            and group.label in evaluation.predictions.names
            and result.get("sensitivity").upper < options.sensitivity
        )

    yield from where(lambda _, r: not r.tables, "one class only, or no label, so ranking cannot be judged.")
    yield from where(
        few,
        f"a class has fewer than {FEW_PATIENTS} patients’ worth of rows, so every figure is "
        "rough. Small-sample intervals replace the bootstrap’s.",
    )
    yield from where(
        lambda _, r: r.get("auroc").upper < 0.5,
        "the scores rank worse than chance. Is the label, or the score, reversed?",
    )
    yield from where(
        lambda _, r: r.get("auroc").lower <= 0.5 <= r.get("auroc").upper,
        "the AUROC’s interval includes 0.5, so the model is not shown to beat chance.",
    )
    yield from where(
        lambda _, r: r.get("auroc").value == 1, "the ranking is perfect. Rule out a leak of the label."
    )
    yield from where(
        lambda _, r: mean_risk_is_off(r, -1),
        "predicted risks are too high on average. Recalibrate before reading them as risks.",
    )
    yield from where(
        lambda _, r: mean_risk_is_off(r, 1),
        "predicted risks are too low on average. Recalibrate before reading them as risks.",
    )
    yield from where(
        lambda _, r: slope_is_off(r),
        "the calibration slope is far from 1, so risks are too extreme or too close together.",
    )
    yield from where(
        lambda _, r: risk(r, "brier_skill").value < 0,
        "the Brier score is worse than that of giving everyone the prevalence.",
    )
    yield from where(
        misses_target,
        f"the threshold falls short of the {options.sensitivity:.0%} sensitivity that it was fixed for.",
    )
    advice = " A threshold that is set for sensitivity can cost that: see the decision curve."
    yield from (warning + advice for warning in against_majority(evaluation))
    yield from weaker_subgroups(evaluation)


def against_majority(evaluation: Evaluation) -> Iterator[str]:
    rows, behind = evaluation.model.rows, []
    for group, result in evaluation.leading.items():
        if group.label in evaluation.predictions.names:
            majority = rows[f"y_{group.label}"].value_counts(normalize=True).max()
            if majority < 1 and (accuracy := result.get("accuracy").value) <= majority + ROUNDING:
                behind.append(f"{text.number(accuracy)} against {text.number(majority)} for {group.label}")
    if listed := first_few(behind):
        yield f"The accuracy is no better than that of always calling the majority class: {listed}."


def about_scores(evaluation: Evaluation) -> Iterator[str]:
    rows, leading = evaluation.model.rows, evaluation.leading
    if MEANING in rows and (rows[MEANING].dropna() != RAW_SCORE).any() and evaluation.options.carried is None:
        yield (
            f"The column {MEANING} says that p_ holds calibrated risks, and the raw_ columns are gone. "
            "What this report calls raw scores are those risks."
        )
    if certain := int(rows[[f"p_{group.label}" for group in leading]].isin([0, 1]).sum(axis=None)):
        yield (
            f"Scores of exactly 0 or 1 ({certain:,}) have no log odds. For the slope and for recalibration "
            "they are moved inwards, by half the gap to the nearest other score and at most by 0.005."
        )
    uncalibrated = [
        group.label
        for group, result in leading.items()
        if group.label in evaluation.predictions.names and result.tables
        if not {PLATT, PLATT_DEVELOPMENT} & set(result.calibrations)
    ]
    if uncalibrated:
        yield f"No Platt scaling for {text.listing(uncalibrated)}: it needs {FOLDS} patients in each class."
