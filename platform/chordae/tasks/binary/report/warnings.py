"""The verdict's warnings about binary labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from chordae.core.errors import first_few
from chordae.evaluation.discrimination import ROUNDING
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.logistic import MINIMUM_SLOPE
from chordae.evaluation.recalibration import FOLDS, PLATT, PLATT_DEVELOPMENT
from chordae.evaluation.results import Result
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.report import formatting as text
from chordae.tasks.binary.report.methods_text import development_points, fold_calls
from chordae.tasks.binary.scores import MEANING, RAW_SCORE, operating_points
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import weaker_subgroups

# Miscalibration is worth a warning when it is both certain and at least this large.
TOLERATED_RISK_ERROR = 0.1  # of the prevalence
TOLERATED_SLOPES = (0.8, 1.25)


def warnings(evaluation: Evaluation) -> Iterator[str]:
    yield from _about_fits(evaluation)
    yield from _about_performance(evaluation)
    advice = " A threshold that is set for sensitivity can cost that: see the decision curve."
    yield from (warning + advice for warning in against_majority(evaluation))
    yield from weaker_subgroups(evaluation)
    yield from _about_scores(evaluation)


def _about_fits(evaluation: Evaluation) -> Iterator[str]:
    """Calibrators and thresholds that rest on too little."""
    predictions, options, points = evaluation.predictions, evaluation.options, development_points(evaluation)
    development = evaluation.whole(evaluation.variants[0], predictions.development_split or "")
    for group, result in development.items():
        point, auroc = points.get(group.label), result.get("auroc").value
        if point and (auroc < 0.5 or point.slope <= MINIMUM_SLOPE):
            yield (
                f"{group.label}: the development AUROC is {text.number(auroc)}"
                f"{', below chance' if auroc < 0.5 else ''}. "
                f"The calibrator keeps the ranking as it is, with a slope of {point.slope:.2g}, "
                "but its risks and the threshold are unreliable."
            )
    points, labels = points | operating_points(options.frozen or {}), defaultdict(list)
    for label in filter(points.__contains__, predictions.names):
        point = points[label]
        if point.warning and options.thresholds.get(label, point.threshold) == point.threshold:
            labels[point.warning].append(label)
    yield from (f"{text.listing(names)}: {warning}" for warning, names in labels.items())


def _about_performance(evaluation: Evaluation) -> Iterator[str]:
    leading, options = evaluation.leading, evaluation.options
    # The labels whose threshold was fixed for a sensitivity, and not given.
    fixed = set(evaluation.predictions.names) - set(options.thresholds)
    fixed &= {g.label for g, result in leading.items() if PLATT_DEVELOPMENT in result.calibrations}
    sensitivity = options.sensitivity
    if TARGET_SENSITIVITY in evaluation.predictions.frame and (by_fold := fold_calls(evaluation)):
        fixed, sensitivity = set(by_fold), evaluation.predictions.sensitivity
    return _grouped(
        evaluation, {g.label: _faults(r, sensitivity, g.label in fixed) for g, r in leading.items()}
    )


def about_risks(evaluation: Evaluation) -> Iterator[str]:
    return _grouped(
        evaluation, {group.label: _faults_of_risks(result) for group, result in evaluation.leading.items()}
    )


def _grouped(evaluation: Evaluation, found: Mapping[str, Mapping[str, bool]]) -> Iterator[str]:
    """Each warning once, with the labels that it applies to."""
    for warning in next(iter(found.values())):
        if labels := [label for label, faults in found.items() if faults[warning]]:
            is_named = len(found) > 1 or len(evaluation.predictions.targets) > 1
            yield f"{text.listing(labels)}: {warning}" if is_named else warning[0].upper() + warning[1:]


def _faults(result: Result, sensitivity: float, fixed_for_it: bool) -> dict[str, bool]:
    """Each warning, and whether it applies."""
    auroc, skill = (result.get(name, result.calibration) for name in ("auroc", "brier_skill"))
    return {
        "one class only, or no label, so ranking cannot be judged.": not result.tables,
        f"a class has fewer than {FEW_PATIENTS} patients’ worth of rows, so every figure is rough. "
        "Small-sample intervals replace the bootstrap’s.": 0 < result.minority_class_patients < FEW_PATIENTS,
        "the scores rank worse than chance. Is the label, or the score, reversed?": auroc.upper < 0.5,
        "the AUROC’s interval includes 0.5, so the model is not shown to beat chance.": (
            auroc.lower <= 0.5 <= auroc.upper
        ),
        "the ranking is perfect. Rule out a leak of the label.": auroc.value == 1,
        **_faults_of_risks(result),
        "the Brier score is worse than that of giving everyone the prevalence.": skill.value < 0,
        f"the threshold falls short of the {sensitivity:.0%} sensitivity that it was fixed for.": (
            fixed_for_it and result.get("sensitivity").upper < sensitivity
        ),
    }


def _faults_of_risks(result: Result) -> dict[str, bool]:
    cil, slope = (result.get(name, result.calibration) for name in ("cil", "calibration_slope"))
    far_off = abs(cil.value) > TOLERATED_RISK_ERROR * result.get("prevalence").value
    too_flat, too_steep = slope.value < TOLERATED_SLOPES[0], slope.value > TOLERATED_SLOPES[1]
    advice = "Recalibrate before reading them as risks."
    return {
        f"predicted risks are too high on average. {advice}": far_off and cil.upper < 0,
        f"predicted risks are too low on average. {advice}": far_off and cil.lower > 0,
        "the calibration slope is far from 1, so risks are too extreme or too close together.": (
            (too_flat and slope.upper < 1) or (too_steep and slope.lower > 1)
        ),
    }


def against_majority(evaluation: Evaluation) -> Iterator[str]:
    rows, behind = evaluation.model.rows, []
    for group, result in evaluation.leading.items():
        if group.label in evaluation.predictions.names:
            majority = rows[f"y_{group.label}"].value_counts(normalize=True).max()
            if majority < 1 and (accuracy := result.get("accuracy").value) <= majority + ROUNDING:
                behind.append(f"{text.number(accuracy)} against {text.number(majority)} for {group.label}")
    if listed := first_few(behind):
        yield f"The accuracy is no better than that of always calling the majority class: {listed}."


def _about_scores(evaluation: Evaluation) -> Iterator[str]:
    rows, leading = evaluation.model.rows, evaluation.leading
    if MEANING in rows and (rows[MEANING].dropna() != RAW_SCORE).any() and evaluation.options.frozen is None:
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
    if uncalibrated and not evaluation.model.is_cross_validated:
        yield f"No Platt scaling for {text.listing(uncalibrated)}: it needs {FOLDS} patients in each class."
