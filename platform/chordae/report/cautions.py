"""Each reason to doubt an evaluation's headline."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from chordae.core.errors import first_few
from chordae.evaluation.discrimination import ROUNDING
from chordae.evaluation.estimate import FEW_PATIENTS, Estimate
from chordae.evaluation.logistic import MINIMUM_SLOPE
from chordae.evaluation.recalibration import FOLDS, PLATT, PLATT_DEVELOPMENT
from chordae.evaluation.results import Evaluation, Group, Result
from chordae.report import formatting as text
from chordae.tasks.calibrators import operating_points
from chordae.tasks.evaluation_options import operating_point
from chordae.tasks.predictions import DEVELOPMENT_SPLITS, TARGET, TEST

# Miscalibration is worth a warning when it is both certain and at least this large.
TOLERATED_RISK_ERROR = 0.1  # of the prevalence
TOLERATED_SLOPES = (0.8, 1.25)

FEW_RESAMPLES = 200
STRAY_SPLIT = 5  # patients


def about_design(evaluation: Evaluation) -> Iterator[str]:
    predictions, plan = evaluation.predictions, evaluation.plan
    if shared := int((predictions.frame.groupby("patient_id")["split"].nunique() > 1).sum()):
        yield (
            f"Leakage: {text.count(shared, 'patient')} in more than one "
            "split, which flatters held-out figures."
        )
    unseen = [
        name for name in evaluation.splits if not name.startswith("train") and name not in DEVELOPMENT_SPLITS
    ]
    if len(unseen) > 1 and unseen[0] not in (TEST, TARGET):
        yield f"No split is called test, so the verdict rests on {unseen[0]!r}. Choose one with --split."
    sizes = predictions.frame.groupby("split")["patient_id"].nunique()
    sizes = sizes.drop([evaluation.splits[0], "development"], errors="ignore")
    if strays := [repr(split) for split in sizes.index[sizes < STRAY_SPLIT]]:
        yield (
            f"Few patients are in the split {first_few(strays)}, and the "
            "verdict leaves them out. Is it misspelt?"
        )
    if evaluation.splits[0].startswith("train") or evaluation.splits[0] == predictions.development_split:
        yield (
            "No test split is evaluated. Figures from the "
            f"{evaluation.splits[0]} split may flatter the model."
        )
    for group, result in evaluation.whole(
        evaluation.variants[0], predictions.development_split or ""
    ).items():
        point = (
            None
            if group.label not in predictions.labels
            else operating_point(predictions, plan, group.variant, group.label)
        )
        auroc = result.get("auroc").value
        if point and (auroc < 0.5 or point.slope <= MINIMUM_SLOPE):
            yield (
                f"{group.label}: the development AUROC is "
                f"{text.number(auroc)}{', below chance' if auroc < 0.5 else ''}. "
                f"The calibrator keeps the ranking as it is, with a slope of {point.slope:.2g}, "
                "but its risks and the threshold are weakly founded."
            )
    yield from _unfounded_thresholds(evaluation)
    if plan.bootstrap < FEW_RESAMPLES:
        yield f"With only {plan.bootstrap} resamples, bootstrap intervals are unsteady and too narrow."
    if plan.selected_on_development:
        yield (
            "Development figures are biased by selection: the same rows chose "
            "the settings. Judge by the test split."
        )


def _unfounded_thresholds(evaluation: Evaluation) -> Iterator[str]:
    predictions, plan = evaluation.predictions, evaluation.plan
    carried, labels = operating_points(plan.carried or {}), defaultdict(list)
    for label in (label for label, classes in predictions.labels.items() if not classes):
        point = carried.get(label) or operating_point(predictions, plan, evaluation.variants[0], label)
        if point and point.shortfall and plan.thresholds.get(label, point.threshold) == point.threshold:
            labels[point.shortfall].append(label)
    yield from (f"{text.listing(own)}: {shortfall}" for shortfall, own in labels.items())


def about_performance(evaluation: Evaluation) -> Iterator[str]:
    leading, plan = evaluation.leading, evaluation.plan

    def where(test: Callable[[Group, Result], bool], warning: str) -> Iterator[str]:
        if labels := [group.label for group, result in leading.items() if test(group, result)]:
            yield (
                f"{text.listing(labels)}: {warning}" if len(leading) > 1 else warning[0].upper() + warning[1:]
            )

    def risk(result: Result, metric: str) -> Estimate:
        return result.get(metric, evaluation.risk_scale(result))

    def off(result: Result, sign: int) -> bool:
        cil, prevalence = risk(result, "cil"), result.get("prevalence").value
        return (
            min(sign * cil.lower, sign * cil.upper) > 0 and abs(cil.value) > TOLERATED_RISK_ERROR * prevalence
        )

    def bent(result: Result) -> bool:
        slope, (low, high) = risk(result, "calibration_slope"), TOLERATED_SLOPES
        return (slope.upper < 1 and slope.value < low) or (slope.lower > 1 and slope.value > high)

    def few(group: Group, result: Result) -> bool:
        return group in evaluation.curves and result.smaller_class < FEW_PATIENTS

    def misses_target(group: Group, result: Result) -> bool:
        fitted = PLATT_DEVELOPMENT in result.calibrations and group.label not in plan.thresholds
        return (
            fitted
            and group.label in evaluation.predictions.labels
            and result.get("sensitivity").upper < plan.sensitivity
        )

    yield from where(
        lambda g, _: g not in evaluation.curves, "one class only, or no label, so ranking cannot be judged."
    )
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
        lambda _, r: off(r, -1),
        "predicted risks are too high on average. Recalibrate before reading them as risks.",
    )
    yield from where(
        lambda _, r: off(r, 1),
        "predicted risks are too low on average. Recalibrate before reading them as risks.",
    )
    yield from where(
        lambda _, r: bent(r), "the calibration slope is far from 1, so risks are too extreme or too timid."
    )
    yield from where(
        lambda _, r: risk(r, "brier_skill").value < 0,
        "the Brier score is worse than that of giving everyone the prevalence.",
    )
    yield from where(
        misses_target,
        f"the threshold falls short of the {plan.sensitivity:.0%} sensitivity that it was fixed for.",
    )
    yield from _against_majority(evaluation)
    weaker = [
        f"{part.subgroup} {part.level} "
        f"({text.number(result.get('auroc').value)}{f' for {part.label}' * (len(leading) > 1)})"
        for group, whole in leading.items()
        for part, result in evaluation.subgroups(group).items()
        if result.get("auroc").upper < whole.get("auroc").lower
    ]
    if weaker:
        yield f"The AUROC is clearly lower in some subgroups: {first_few(weaker)}."


def _against_majority(evaluation: Evaluation) -> Iterator[str]:
    variant, split = evaluation.variants[0], evaluation.splits[0]
    rows, predictions = evaluation.predictions.rows(variant, split), evaluation.predictions
    behind = {}
    for label in predictions.labels:
        result = evaluation.results.get(Group(variant, split, label))
        majority = rows[f"y_{label}"].value_counts(normalize=True).max()
        if result and majority < 1 and (accuracy := result.get("accuracy").value) <= majority + ROUNDING:
            behind[label] = f"{text.number(accuracy)} against {text.number(majority)} for {label}"
    if behind:
        at_threshold = any(not predictions.labels[label] for label in behind)
        yield (
            "The accuracy is no better than that of always calling the majority class: "
            f"{first_few(behind.values())}."
            + " A threshold that is set for sensitivity can cost that: see the decision curve."
            * at_threshold
        )


def about_rows(evaluation: Evaluation) -> Iterator[str]:
    rows = evaluation.predictions.rows(evaluation.variants[0], evaluation.splits[0])
    unknown = {label: int(rows[f"y_{label}"].isna().sum()) for label in evaluation.predictions.labels}
    if left_out := [f"{count:,} for {label}" for label, count in unknown.items() if count]:
        yield f"Examinations with an unknown label are left out: {text.listing(left_out)}."
    if "exam_id" not in rows and (repeats := int(rows["patient_id"].duplicated().sum())):
        yield (
            f"With no exam_id, {text.count(repeats, 'row')} of patients already listed cannot be checked for "
            "duplicates. Each is taken for another examination, and is resampled with its patient."
        )
    if certain := int(rows[[f"p_{group.label}" for group in evaluation.leading]].isin([0, 1]).sum(axis=None)):
        yield (
            f"Scores of exactly 0 or 1 ({certain:,}) have no log odds. For the slope and for recalibration "
            "they are moved inwards, by half the gap to the nearest other score and at most by 0.005."
        )
    uncalibrated = [
        g.label
        for g, r in evaluation.leading.items()
        if g.label in unknown
        and g in evaluation.curves
        and not {PLATT, PLATT_DEVELOPMENT} & set(r.calibrations)
    ]
    if uncalibrated:
        yield f"No Platt scaling for {text.listing(uncalibrated)}: it needs {FOLDS} patients in each class."
