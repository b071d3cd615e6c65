"""What the platform expects of every pipeline, as tests of each one that is installed.

Usage: pytest --pyargs chordae.contract -k PIPELINE
"""

import shutil
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import read_dataset
from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.core.hashing import folder_hash
from chordae.core.parts import ENTRY_POINT_GROUP
from chordae.core.workspace import KEYS_FILE, Workspace
from chordae.model.cohort_scoring import score_cohort
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.model.representation import StoredArrays
from chordae.model.saved import load_model, save_model
from chordae.model.start_record import START
from chordae.model.warm_start import Source
from chordae.operations.gate.checks import run_checks
from chordae.operations.gate.scoring import score_versions
from chordae.pipeline import find_pipeline
from chordae.recordings.recording import UnreadableRecordingError
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae.study.params import Study
from chordae.study.stages import ingest, prepare, split, validate
from chordae.study.stages.prepare_outputs import encoder_to_tune
from chordae.study.workspace.presets import SYNTHETIC, commented_yaml, name_columns, preset_params
from chordae.tasks.calibration import fit_calibrators
from chordae.tasks.data import Data, declare
from chordae.tasks.labels import Labels, file_label_kinds
from chordae.tasks.outputs import score_columns
from chordae.tasks.scores import Scores
from chordae.tasks.search_goal import search_goal
from chordae.tasks.task import TASKS
from chordae.training.in_process import train_in_process
from chordae.training.members import HELD_OUT
from chordae.training.plan import TrainingPlan
from chordae.training.warm_plan import warm_plan

_PATIENTS = 40
_KINDS = [kind for kind in TASKS if kind not in file_label_kinds()]


@pytest.fixture(scope="module", params=sorted(entry_points(group=ENTRY_POINT_GROUP).names))
def context(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Context]:
    """A small synthetic cohort, ingested, validated, split and prepared."""
    name, workspace = request.param, Workspace(tmp_path_factory.mktemp("contract"))
    find_pipeline(name).synthesise.load()(workspace.data(name), patients=_PATIENTS, seed=0)
    with chdir(workspace.root):
        context = Context(workspace, _study(workspace, name, "small"))
        for stage in (ingest, validate, split, prepare):
            stage.run(context)
        yield context


@pytest.fixture(scope="module")
def plan(context: Context) -> TrainingPlan:
    """Two members, for one epoch."""
    recipe = context.study.recipe({})
    train = recipe.train.model_copy(update={"epochs": 1, "fold_models": 2, "seeds": (0,), "patience": None})
    pipeline, development = context.study.pipeline, _examinations(context, DEVELOPMENT)
    if recipe.pretext and pipeline.pretraining:
        pretext = replace(context.study.pretexts()[recipe.pretext], train=train)
        (trained,) = train_in_process(TrainingPlan.of(pipeline.pretraining.load(), pretext, development))
        development = replace(
            development, pretrained={name: tensor.numpy() for name, tensor in trained.weights.items()}
        )
    return TrainingPlan.of(pipeline.method.load(), replace(recipe, train=train), development)


@pytest.fixture(scope="module")
def ensemble(context: Context, plan: TrainingPlan) -> Ensemble:
    (trained,) = train_in_process(plan)
    study, folds = context.study, [member.fold for member in plan.members]
    ensemble = Ensemble.of(study.pipeline, study.recipe({}), plan.method.layout, folds, trained.weights)
    plan.conclude(ensemble.network)
    return ensemble


def test_every_preset_is_valid(context: Context) -> None:
    for preset in context.study.pipeline.presets.glob("*.yaml"):
        assert _study(context.workspace, context.study.name, preset.stem).pipeline_name == context.study.name


def test_the_synthetic_cohort_says_so_and_depends_on_its_seed_alone(context: Context, tmp_path: Path) -> None:
    assert Cohort.load(context.results / "prepare").examinations["synthetic"].all()
    for folder, seed in (("first", 1), ("again", 1), ("other", 2)):
        context.study.pipeline.synthesise.load()(tmp_path / folder, patients=8, seed=seed)
    assert (
        folder_hash(tmp_path / "first") == folder_hash(tmp_path / "again") != folder_hash(tmp_path / "other")
    )


def test_preparing_again_encodes_nothing(context: Context) -> None:
    study, sources = context.study, Cohort.load(context.results / "prepare").sources(context.data)
    representation = study.pipeline.representation.load()
    stored = representation.store(sources, study.representations(), study.prepare, context.workspace.store())
    assert not any(stored.encoded.values())
    assert stored.keys == context.read(f"prepare/{KEYS_FILE}")


def test_a_damaged_file_is_unreadable_and_no_crash(context: Context, tmp_path: Path) -> None:
    study, representation = context.study, context.study.pipeline.representation.load()
    representation.pack(study.representations()[0], tmp_path)
    (tmp_path / "damaged").write_bytes(b"not a recording")
    with pytest.raises(UnreadableRecordingError):
        representation.unpack(tmp_path, study.prepare)(tmp_path / "damaged")


def test_every_parameter_gets_a_gradient_from_any_batch(plan: TrainingPlan) -> None:
    """ZeRO aborts where one worker's batch skips a part of the network."""
    network, inputs = plan.start()
    for case in plan.members[0].training[:4]:
        cases = np.full((len(plan.members), 2), case)
        network.zero_grad()
        output = network.train()(inputs(cases, draws=cases))
        assert output.loss.shape == output.scores.shape[:2] == cases.shape
        output.loss.sum().backward()
        learnt = {name: each.grad for name, each in network.named_parameters() if each.requires_grad}
        assert [name for name, grad in learnt.items() if grad is None or not grad.isfinite().all()] == []


def test_a_member_learns_the_same_without_the_others(plan: TrainingPlan) -> None:
    """Or a fold's cases would reach the model that reports them."""
    network, inputs = plan.start()
    outputs = []
    for others in (slice(0, 4), slice(4, 8)):
        cases = np.stack([plan.members[0].training[:4], plan.members[1].training[others]])
        torch.manual_seed(0)
        outputs.append(network.train()(inputs(cases, draws=cases)).loss[0].detach())
    torch.testing.assert_close(*outputs)


def test_a_warm_start_scores_as_its_source_and_renews_only_the_head_for_other_labels(
    plan: TrainingPlan, ensemble: Ensemble
) -> None:
    data, cases = plan.development.data, np.stack([member.reported[:2] for member in plan.members])
    source = Source.of_model("itself", "", ensemble, data)
    network, inputs = warm_plan(plan, source, HELD_OUT).start()
    with torch.no_grad():
        scores = [each.eval()(inputs(cases)).scores for each in (network, ensemble.network)]
    torch.testing.assert_close(*scores, equal_nan=True)
    unlike = replace(source, data=Data(labels=("another",)))
    record = warm_plan(plan, unlike, HELD_OUT).method.layout[START]
    assert record["total"] / 2 < record["kept"] < record["total"]


def test_a_score_depends_on_no_label_and_no_other_examination(context: Context, ensemble: Ensemble) -> None:
    test = _examinations(context, TEST)
    table, labels = test.cohort.examinations, list(test.data.labels)
    together = _scores(ensemble, ensemble.predict(test)[0])
    blind = replace(
        test.cohort,
        examinations=table.assign(**{name: table[name].mask(table.index >= 0) for name in labels}),
    )
    alone = [replace(test, cohort=blind.where(table["exam_id"] == exam)) for exam in table["exam_id"]]
    apart = _scores(ensemble, pd.concat([ensemble.predict(each)[0] for each in alone]))
    assert together.notna().all(axis=None)
    pd.testing.assert_frame_equal(apart, together, atol=1e-4)


@pytest.mark.parametrize("kinds", [*([kind] for kind in _KINDS), _KINDS], ids="+".join)
def test_labels_of_any_kind_are_learnt_or_refused(context: Context, kinds: list[str]) -> None:
    """Alone and mixed, with some unknown. A pipeline that cannot take them says so in its `check`."""
    study, development = context.study, _relabelled(_examinations(context, DEVELOPMENT), kinds)
    recipe = study.recipe({})
    try:
        development.data.check_pipeline(study.name, segments=study.pipeline.segments)
        recipe.model.check(development.data)
    except ValueError as refusal:
        pytest.skip(str(refusal))
    train = recipe.train.model_copy(update={"epochs": 1, "fold_models": 1, "seeds": (0,), "patience": None})
    plan = TrainingPlan.of(study.pipeline.method.load(), replace(recipe, train=train), development)
    (trained,), targets = train_in_process(plan), plan.method.predicted
    assert np.isfinite(trained.curves[-1][search_goal(targets).name])
    ensemble = Ensemble.of(study.pipeline, recipe, plan.method.layout, [0], trained.weights)
    plan.conclude(ensemble.network)
    reported = development.cohort.where(development.cohort.examinations["fold"] == 0)
    predictions = ensemble.predict(replace(development, cohort=reported))[0]
    np.testing.assert_allclose(predictions[score_columns(targets)], trained.scores[0], atol=1e-3)
    assert ensemble.method.describe()


def test_the_saved_model_gives_those_scores_from_raw_files(
    context: Context, ensemble: Ensemble, tmp_path: Path
) -> None:
    test = _examinations(context, TEST)
    predictions = ensemble.predict(test)[0]
    save_model(tmp_path, context.study, ensemble, {}, test.cohort.examinations, predictions)
    model = load_model(tmp_path)
    scored = score_cohort(model, test.cohort, context.data, "the test split")
    pd.testing.assert_frame_equal(_scores(ensemble, scored.raw), _scores(ensemble, predictions), atol=1e-6)
    assert model.preparation
    assert model.ensemble.method.describe()


def test_the_gate_finds_the_model_no_worse_than_itself(context: Context, ensemble: Ensemble) -> None:
    test, folder = _examinations(context, TEST), context.results / "model"
    predictions = ensemble.predict(test)[0]
    calibrators = fit_calibrators(predictions, ensemble.method.predicted, context.study.decision.sensitivity)
    save_model(folder, context.study, ensemble, calibrators, test.cohort.examinations, predictions)
    shutil.copytree(context.results / "prepare", context.results / "predictions")  # for its keys
    elsewhere = replace(
        test.cohort, recordings=test.cohort.recordings.assign(path="gone/" + test.cohort.recordings["path"])
    )
    evidence = score_versions(context, elsewhere, folder, {"itself": folder})  # so the store must do
    rows = evidence.challenger.rows
    pd.testing.assert_frame_equal(_scores(ensemble, rows), _scores(ensemble, predictions), atol=1e-6)
    # Copies under other names, since so few patients would be refused a look.
    copies = pd.concat([rows.assign(patient_id=rows["patient_id"] + f"-{copy}") for copy in range(10)])
    many = replace(evidence.challenger, rows=copies.reset_index(drop=True))
    checks = run_checks(replace(evidence, challenger=many, comparators={"itself": many}, groups={}), 0.025)
    assert rows.equals(evidence.comparators["itself"].rows)
    assert {check.value for check in checks if check.name.endswith("itself") and not check.is_guard} == {0}


def _study(workspace: Workspace, name: str, preset: str) -> Study:
    pipeline = find_pipeline(name)
    params = preset_params(pipeline, preset, SYNTHETIC)
    table = read_dataset(pipeline, params["data"]["dataset"], workspace.data(name)).table
    name_columns(params, table, params["data"]["labels"][:1])  # so few patients would lack the rarer ones
    params["split"]["folds"], params["data"]["max_unreadable"] = 3, 0.2  # some files are damaged on purpose
    commented_yaml().dump({name: params}, workspace.params)
    return load_study(workspace.params, name)


def _examinations(context: Context, split: str) -> Examinations:
    cohort, name = Cohort.load(context.results / "prepare"), context.study.recipe({}).model.representation
    arrays = StoredArrays(context.workspace.store(), context.read(f"prepare/{KEYS_FILE}").get(name, {}))
    encoder = encoder_to_tune(name or "", context.study.prepare, arrays)
    return Examinations(
        cohort.where(cohort.examinations["split"] == split), arrays, context.study.data, encoder=encoder
    )


def _relabelled(examinations: Examinations, kinds: list[str]) -> Examinations:
    """With a made-up label of each kind. Every fold has every value, and one case in seven lacks it."""
    table, names = examinations.cohort.examinations, [f"some_{kind}" for kind in kinds]
    section = examinations.data.model_dump()
    section.update(labels=names, tasks={}, classes={}, masks=None, unknown_labels=True)
    for name, kind in zip(names, kinds, strict=True):
        declare(section, name, kind, ["normal", "mild", "severe"] * Labels.for_kind(kind).has_classes)
    data, place, columns = Data(**section), table.groupby("fold").cumcount(), {}
    for shift, labels in enumerate(map(Labels.of, data.targets)):
        values = np.array(list(labels.classes) or np.linspace(20, 70, 11))
        column = pd.Series(values[place % len(values)], table.index).mask((place + shift) % 7 == 6)
        columns[labels.target.name] = column.astype(labels.unknown(table.index).dtype)
    cohort = replace(examinations.cohort, examinations=table.assign(**columns))
    return replace(examinations, cohort=cohort, data=data)


def _scores(ensemble: Ensemble, predictions: pd.DataFrame) -> pd.DataFrame:
    targets = ensemble.method.predicted
    keys = [key for key in Scores.shared_by(targets).row_keys if key in predictions]
    return predictions.set_index(keys)[score_columns(targets)].sort_index()
