"""What an evaluation did, in words. The sections and the model card share them."""

from chordae.evaluation.recalibration import PLATT, PLATT_DEVELOPMENT, REGISTERED
from chordae.evaluation.results import Evaluation
from chordae.report import formatting as text
from chordae.report.names import CALIBRATIONS
from chordae.tasks.classes.sample import class_rule
from chordae.tasks.evaluation_options import operating_point


def threshold_sentences(evaluation: Evaluation) -> list[str]:
    plan, predictions = evaluation.plan, evaluation.predictions
    given = [f"{value:g} for {label}" for label, value in plan.thresholds.items()]
    origin = "the threshold given" if plan.carried is None else "the model’s threshold, or else one given"
    sentences = [f"A raw score is called positive from {origin}: {text.listing(given)}."] if given else []
    fitted = [
        f"{point.threshold:.3g} for {label}, a calibrated risk of "
        f"{text.percent(float(point.risk(point.threshold)))}"
        for label, classes in predictions.labels.items()
        if not classes
        and label not in plan.thresholds
        and evaluation.splits != [predictions.development_split]
        if (point := operating_point(predictions, plan, evaluation.variants[0], label))
    ]
    if fitted:
        rule = (
            f"fixed on the {predictions.development_split} split for an expected "
            f"sensitivity of at least {plan.sensitivity:.0%} on new patients"
        )
        own, others = ("is the version’s own", rule) if plan.own_points else (f"was {rule}", "fixed likewise")
        sentences.append(
            f"The threshold {own}, at a raw score of {'; '.join(fitted)}."
            + (f" Each other variant has its own, {others}." if len(evaluation.variants) > 1 else "")
        )
    return sentences + class_sentences(evaluation)


def class_sentences(evaluation: Evaluation) -> list[str]:
    predictions = evaluation.predictions
    exclusive = [label for label, classes in predictions.labels.items() if classes]
    sentences = [f"For {label}, the model calls {class_rule(predictions, label)}." for label in exclusive]
    if predictions.development_split in evaluation.splits and any(
        f"call_{label}" in predictions.frame for label in exclusive
    ):
        sentences.append(
            f"A threshold in that rule flatters the {predictions.development_split} split, which fixed it."
        )
    return sentences


def recalibration_sentences(evaluation: Evaluation) -> list[str]:
    present = {name for result in evaluation.whole().values() for name in result.calibrations}
    sentences = []
    if priors := evaluation.plan.priors:
        each = [
            f"{label}, P = {prior.prevalence:g} and Q = {prior.seen:g}" for label, prior in priors.items()
        ]
        balanced = any(prior.seen == 0.5 for prior in priors.values())
        sentences.append(
            "The prior shift adds logit P minus logit Q to the raw log "
            "odds, which leaves the slope as it is, "
            f"where Q is the prevalence that training effectively saw: for {'; '.join(each)}."
            + (
                " Q = 0.5 supposes that the model was trained with balanced class weights."
                if balanced
                else ""
            )
        )
    if PLATT_DEVELOPMENT in present:
        registered = ", and is registered with the model" if evaluation.plan.registered else ""
        sentences.append(
            f"“{CALIBRATIONS[PLATT_DEVELOPMENT]}” was fitted on the development rows alone{registered}."
        )
        if not evaluation.predictions.frame.filter(regex="^noise_").dropna(how="all").empty:
            sentences.append("It allows for their scores being noisier than the whole ensemble’s.")
    if present & {PLATT, PLATT_DEVELOPMENT} and any(evaluation.predictions.labels.values()):
        sentences.append(
            "For exclusive classes, Platt scaling is one temperature with an offset for each class. "
            "Calls are made on the raw scores."
        )
    if REGISTERED in present:
        sentences.append(
            f"“{CALIBRATIONS[REGISTERED]}” came with it, and gives the risks that its users see."
        )
    if PLATT in present:
        sentences.append(
            f"“{CALIBRATIONS[PLATT]}” is fitted within the split that it is "
            "shown for, in five folds by patient; "
            "its intervals take those fits as given."
        )
    return sentences


def measures(evaluation: Evaluation) -> str:
    plan, whole = evaluation.plan, evaluation.results.values()
    discarded = [result.get("auroc").discarded for result in whole]
    return (
        "Discrimination, calibration and net benefit. Intervals are percentiles of "
        f"{text.count(plan.bootstrap, 'resample')} of patients (seed "
        f"{plan.seed}), the same for every label, subgroup and "
        "variant; the slope’s is Wald’s, clustered by patient; and "
        "small-sample intervals are named where they are used. "
        + (
            "Resamples with one class were discarded in "
            f"{text.count(sum(map(bool, discarded)), 'group')}, at most {max(discarded):,} in any."
            if any(discarded)
            else "No resample was discarded for having one class."
        )
    )
