"""How thresholds, calibrations and intervals were found, in words for the sections and the model card."""

from collections.abc import Mapping

from chordae.evaluation.recalibration import CALIBRATIONS, OWN_FOLD, PLATT, PLATT_DEVELOPMENT, REGISTERED
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.report import formatting as text
from chordae.tasks.binary.metric_types import AT_THRESHOLD, CALIBRATION
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.tasks.binary.scores import operating_points
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import resampling_phrase

WHOLE_MODEL = "The study’s model carries its preparation, weights, calibrator and threshold. See Provenance."


def development_points(evaluation: Evaluation) -> dict[str, OperatingPoint]:
    """The leading variant's, by label."""
    model = evaluation.model
    labels = [target.name for target in evaluation.predictions.targets if target.kind == OperatingPoint.kind]
    points = {label: operating_points(model.development_fit(label)).get(label) for label in labels}
    return {label: point for label, point in points.items() if point}


def fold_calls(evaluation: Evaluation) -> list[str]:
    """The binary labels that are called at each fold's own threshold."""
    model, given = evaluation.model, evaluation.options.thresholds
    labels = [target.name for target in evaluation.predictions.targets if target.kind == OperatingPoint.kind]
    return [
        each
        for each in labels
        if model.is_cross_validated and f"call_{each}" in model.rows and each not in given
    ]


def threshold_sentences(evaluation: Evaluation) -> list[str]:
    options, predictions = evaluation.options, evaluation.predictions
    given = [f"{value:g} for {label}" for label, value in options.thresholds.items()]
    origin = "the threshold given" if options.frozen is None else "the model’s threshold, or else one given"
    sentences = [f"A raw score is called positive from {origin}: {text.listing(given)}."] if given else []
    fitted = [
        f"{point.threshold:.3g} for {label}, a calibrated risk of "
        f"{text.percent(float(point.risk(point.threshold)))}"
        for label, point in development_points(evaluation).items()
        if label not in options.thresholds and evaluation.splits != [predictions.development_split]
    ]
    if fitted:
        rule = (
            f"fixed on the {predictions.development_split} split for an expected sensitivity of at least "
            f"{options.sensitivity:.0%} on new patients"
        )
        origin = "is the version’s own" if options.saved_thresholds else f"was {rule}"
        sentences.append(f"The threshold {origin}, at a raw score of {'; '.join(fitted)}.")
        if len(evaluation.variants) > 1:
            others = rule if options.saved_thresholds else "fixed likewise"
            sentences.append(f"Each other variant has its own, {others}.")
    if labels := fold_calls(evaluation):
        stated = TARGET_SENSITIVITY in predictions.frame
        aim = f" for an expected sensitivity of at least {predictions.sensitivity:.0%}" * stated
        sentences.append(
            f"For {text.listing(labels)}, each row has its own fold’s call, at a threshold that was fixed "
            f"without that fold{aim}."
        )
    return sentences + evaluation.notes(AT_THRESHOLD)


def recalibration_sentences(evaluation: Evaluation) -> list[str]:
    present = {name for result in evaluation.whole().values() for name in result.calibrations}
    sentences = []
    if priors := evaluation.options.priors:
        each = [
            f"{label}, P = {prior.prevalence:g} and Q = {prior.seen:g}" for label, prior in priors.items()
        ]
        sentences.append(
            "The prior shift adds logit P minus logit Q to the raw log odds, which leaves the slope as it "
            f"is, where Q is the prevalence that training effectively saw: for {'; '.join(each)}."
        )
        if any(prior.seen == 0.5 for prior in priors.values()):
            sentences.append("Q = 0.5 supposes that the model was trained with balanced class weights.")
    if PLATT_DEVELOPMENT in present:
        registered = ", and is registered with the model" if evaluation.options.registered else ""
        sentences.append(
            f"“{CALIBRATIONS[PLATT_DEVELOPMENT]}” was fitted on the development rows alone{registered}."
        )
        if not evaluation.predictions.frame.filter(regex="^noise_").dropna(how="all").empty:
            sentences.append("It allows for their scores being noisier than the whole ensemble’s.")
    sentences += evaluation.notes(CALIBRATION)
    if REGISTERED in present:
        sentences.append(
            f"“{CALIBRATIONS[REGISTERED]}” came with it, and gives the risks that its users see."
        )
    if OWN_FOLD in present:
        sentences.append(
            f"Under “{CALIBRATIONS[OWN_FOLD]}”, each row has the risk that its own fold’s model gave, with a "
            "calibrator that was fitted without that fold."
        )
    if PLATT in present:
        sentences.append(
            f"“{CALIBRATIONS[PLATT]}” is fitted within the split that it is shown for, in five folds by "
            "patient; its intervals take those fits as given."
        )
    return sentences


def model_card_answers(evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
    recalibration = " ".join(recalibration_sentences(evaluation))
    numbers = (
        f"{group.label}, {group.split}: "
        f"{text.count(result.patients, 'patient')}, {text.count(result.events or 0, 'event')}"
        for group, result in evaluation.whole(evaluation.variants[0]).items()
    )
    return {
        "measures": _measures(evaluation),
        "recalibration": recalibration,
        "imbalance": f"Any weighting is under 12c. {recalibration}" if methods.get("training") else "",
        "output": " ".join(["A probability for each label.", *threshold_sentences(evaluation)]),
        "numbers": f"{'; '.join(numbers)}.",
        "specification": WHOLE_MODEL if evaluation.options.registered else "",
        "updated": "See Calibration." if recalibration else "",
    }


def _measures(evaluation: Evaluation) -> str:
    discarded = [result.get("auroc").discarded for result in evaluation.results.values()]
    return (
        f"Discrimination, calibration and net benefit. {resampling_phrase(evaluation)}, the same for every "
        "label, subgroup and variant; the slope’s is Wald’s, clustered by patient; and small-sample "
        "intervals are named where they are used. "
    ) + (
        f"Resamples with one class were discarded in {text.count(sum(map(bool, discarded)), 'group')}, "
        f"at most {max(discarded):,} in any."
        if any(discarded)
        else "No resample was discarded for having one class."
    )
