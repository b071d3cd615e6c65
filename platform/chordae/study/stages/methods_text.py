"""A study's methods in sentences, for the model card."""

from chordae.cohort.cohort import Cohort
from chordae.cohort.eligibility import describe_repairs
from chordae.cohort.manifest import GATE
from chordae.cohort.split_params import CROSS_VALIDATION, Split
from chordae.cohort.units import EXAMINATION
from chordae.encoders.released.catalogue import release_of
from chordae.model.ensemble import Ensemble
from chordae.model.optional.warnings import imputation
from chordae.model.recipe import Training
from chordae.report.formatting import count, listing
from chordae.study.params import Study
from chordae.study.stages.patient_usage import Usage
from chordae.tasks.data import Data
from chordae.tasks.labels import Labels
from chordae.tasks.manifest import strata_of
from chordae.tasks.search_goal import is_mixed, search_goal, task_goals

_EQUAL_WEIGHTS = " Each label’s loss was scaled to be 1 before training, so that all labels count alike."


def describe_methods(
    study: Study, cohort: Cohort, ensemble: Ensemble, usage: Usage, trials: int
) -> dict[str, str]:
    counts, recipe = cohort.counts(), ensemble.recipe
    name = recipe.model.representation or ""
    preparation, release = (
        study.pipeline.representation.load().description(name, study.prepare),
        release_of(name),
    )
    tasks = [Labels.of(target) for target in study.data.targets]
    labelled = tasks[0].labelled.format(labels=", ".join(study.data.labels))
    within = f" in {counts['examinations']} examinations" * (study.data.unit == EXAMINATION)
    missing = [
        "An unknown label is left out of the loss, and of that label's figures."
        if cohort.examinations[list(study.data.labels)].isna().any(axis=None)
        else tasks[0].none_unknown,
        *([imputation(ensemble.method)] if recipe.model.covariates(study.data) else []),
        *describe_repairs(cohort),
        "Unreadable recordings are excluded and counted in the cohort flow.",
    ]
    return {
        "data": f"{counts['recordings']} recordings{within} of {counts['patients']} patients, "
        f"{'' if within else 'each '}labelled {labelled}.",
        "split": _split(study.split, cohort, by_class=bool(strata_of(cohort.examinations, study.data))),
        "preparation": preparation if name else "The model reads no recording.",
        "model": ensemble.method.describe() + (f" {release.describe()}" if release else ""),
        "search": _search(study, trials),
        "training": _training(recipe.train, usage, ensemble.method.needs_gradients, study.split)
        + _EQUAL_WEIGHTS * is_mixed(ensemble.method.predicted),
        "training_numbers": _numbers(usage.training, study.data),
        "missing_data": " ".join(missing),
    }


def _split(split: Split, cohort: Cohort, *, by_class: bool) -> str:
    rule = {
        "patient": f"at random{' within each class' * by_class}, with {split.test_share:.0%} held out",
        "time": f"by time, holding out each patient examined on or after {split.test_from}",
        "site": f"by site, holding out each patient seen at {', '.join(split.test_sites)}",
        CROSS_VALIDATION: "",
    }[split.by]
    stated = cohort.examinations.groupby("patient_id")["split_is_stated"].any()
    how = f"Patients were split {rule}."
    folds = f"{split.folds} {'stratified ' * by_class}folds"
    ending = f"Development patients lie in {folds}. A patient's split never changes."
    if split.cross_validates:
        how = (
            f"Patients were drawn at random into {folds}, for nested cross-validation. Each fold was "
            "tested once, by a model whose search, training, stopping and calibration used the other "
            "folds alone."
        )
        ending = (
            "The registered model was made in the same way from all folds, so no patient was left to test "
            "that very model. A patient's fold does not change as the cohort grows."
        )
    elif stated.any():
        how = (
            "The manifest states each patient's split."
            if stated.all()
            else f"{how} The manifest overrode that for {stated.sum()}."
        )
    if gated := cohort.examinations["patient_id"][cohort.examinations["split"] == GATE].nunique():
        how += (
            f" Another {gated} patients decide promotions alone, and are neither trained on nor scored here."
        )
    return f"{how} {ending}"


def _search(study: Study, trials: int) -> str:
    if not trials:
        return "Nothing was searched."
    targets = study.data.targets
    titles = listing([goal.title for goal in task_goals(targets)])
    skill = f" A label’s skill is its goal ({titles}), scaled so that chance is 0 and perfection is 1."
    searched = ", ".join(key.partition(".")[2] for key in study.open_dimensions)
    best = f"trial with the highest out-of-fold development {search_goal(targets).title}"
    how = (
        f"Optuna proposed {trials} trials over {searched}, and ASHA stopped poor ones early. "
        f"The {best} was chosen."
    )
    if study.split.cross_validates:
        how = (
            f"Optuna drew {trials} trials over {searched}, blind to all results, and each ran to its end. "
            f"Each outer fold, and the registered model, took the {best} on its own training patients."
        )
    return how + skill * is_mixed(targets)


def _numbers(training: Cohort, data: Data) -> str:
    rows = training.examinations
    patients = f"training: {count(rows['patient_id'].nunique(), 'patient')}, {count(len(rows), data.unit)}"
    events = (Labels.of(target).events(rows) for target in data.targets)
    return ", ".join([patients, *filter(None, events)])


def _training(train: Training, usage: Usage, by_gradients: bool, split: Split) -> str:
    members, sizes = len(usage.member_sizes), sorted({min(usage.member_sizes), max(usage.member_sizes)})
    patients, fold_models = f"{' to '.join(map(count, sizes))} patients", members // len(train.seeds)
    folds = "the first development fold" if fold_models == 1 else f"each of {fold_models} development folds"
    ensemble = (
        f"{members} models were fitted, one for {folds} and each seed, each on {patients}. A development "
        "score comes from the models that never saw its fold, and a test score is the mean of all, in "
        "log odds."
    )
    if members == 1:
        ensemble = (
            f"One model was fitted, on {patients}. Development scores are those of the first fold, which it "
            "never saw."
        )
    if split.cross_validates:
        each = (
            f"{train.fold_models} of the other folds"
            if (train.fold_models or split.folds) < split.folds - 1
            else "each other fold"
        )
        ensemble = (
            f"Each outer fold had a model for {each} and each seed, which left out both folds, and a test "
            f"score is their mean. The registered ensemble has {count(members, 'model')}, each fitted on "
            f"{patients}. The settings here are its own."
        )
    if not by_gradients:
        return ensemble
    length = f"{train.epochs} epochs"
    if train.patience:
        length = f"up to {length}, stopping after {train.patience} without gain on a further held-out fold"
    optimiser = {"adam": "Adam", "adamw": "AdamW"}[train.optimiser]
    spared = (
        "" if train.decay_norms_and_biases or not train.weight_decay else ", but none on norms and biases"
    )
    clipped = (
        f" Each model's gradient was clipped to a norm of {train.clip_norm:g}." if train.clip_norm else ""
    )
    averaged = (
        " The weights that were scored and kept are an average over training, with a mean age of "
        f"{train.weight_averaging:.0%} of its length."
        if train.weight_averaging
        else ""
    )
    return (
        f"{ensemble} {optimiser} (learning rate {train.learning_rate:.2g}, {train.schedule} schedule, "
        f"weight decay {train.weight_decay:g}{spared}) ran on batches of {train.batch_size} for {length}."
        f"{clipped}{averaged}"
    )
