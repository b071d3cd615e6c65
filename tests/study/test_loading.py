import re
from importlib.metadata import distribution
from pathlib import Path

import pytest

from chordae.core.errors import InputError
from chordae.core.params_file import read_params
from chordae.core.parts import ENTRY_POINT_GROUP
from chordae.core.workspace import FORMAT
from chordae.pipeline import find_pipeline
from chordae.study.loading import load_study, parse_study
from chordae.study.workspace import creation
from chordae.study.workspace.presets import commented_yaml, preset_params

ROOT = Path(__file__).parents[2]
PIPELINES = sorted(distribution("chordae").entry_points.select(group=ENTRY_POINT_GROUP).names)


def study_with(tmp_path, **sections):
    params = preset_params(find_pipeline("lung-mil"), "small", "synthetic")
    for name, text in sections.items():
        params.setdefault(name, {}).update(commented_yaml().load(text))
    commented_yaml().dump({"lung": params}, tmp_path / "params.yaml")
    return load_study(tmp_path / "params.yaml", "lung")


def test_a_plain_value_leaves_the_search_and_is_read_as_dvc_reads_it(tmp_path):
    study = study_with(tmp_path, train="learning_rate: 1e-4")
    assert study.recipe({}).train.learning_rate == 0.0001
    assert list(study.open_dimensions) == ["model.normaliser"]


def test_the_grid_and_every_variant_name_their_encoders(tmp_path):
    study = study_with(tmp_path, model="encoder: {choose: [a, b]}", variants="other: {model: {encoder: c}}")
    assert len(study.grid()) == 2 * 4
    assert study.representations() == ["a", "b", "c"]
    assert (
        study.recipe({"model.encoder": "b", "model.normaliser": "none"}, "other").model.normaliser == "none"
    )


@pytest.mark.parametrize(
    ("section", "text", "message"),
    [
        (
            "train",
            "learning_rat: 1",
            "lung.train.learning_rat: unknown parameter. Did you mean 'learning_rate'?",
        ),
        ("trian", "epochs: 1", "lung.trian: unknown parameter. Did you mean 'train'?"),
        ("train", "learning_rate: {log_uniform: [0, 1]}", "lung.train.learning_rate: give a value"),
        ("model", "hidden: {log_uniform: [16, 256]}", "lung.model.hidden: this is a whole number"),
        ("split", "{by: time, test_from: 2024-06-01}", "lung.split.test_from: put the date in quotes"),
        ("train", "workers: 3", "a multiple of workers x accumulation"),
        ("train", "schedule: plateau", "the plateau schedule needs"),
        ("model", "normaliser: {choose: [none, zscore]}", "(found 'zscore')"),
        ("variants", "fused: {model: {inputs: early, clinical: [bmi]}}", "fused.model: 'bmi' is not among"),
        ("variants", "a/b: {}", "'a/b' cannot be a name"),
        ("search", "grid: [hidden]", "lung.search.grid: 'hidden' is not among"),
        ("evaluate", "contrasts: [[main, other]]", "'other' is not among the variants"),
        ("evaluate", "by: [patient_id]", "'patient_id' is not among data.covariates"),
        ("data", "covariates: [Finding]", "'Finding' is named twice"),
        ("split", "by: time", "`by: time` and `test_from`"),
    ],
)
def test_what_could_not_run_is_refused_by_key(tmp_path, section, text, message):
    with pytest.raises(InputError, match=r"params\.yaml: .*" + re.escape(message)):
        study_with(tmp_path, **{section: text})


@pytest.mark.parametrize("name", PIPELINES)
def test_every_preset_parses(name):
    pipeline = find_pipeline(name)
    presets = {path.stem for path in pipeline.presets.glob("*.yaml")}
    assert presets >= {"small", "paper"}
    for preset in presets:
        assert parse_study(name, preset_params(pipeline, preset, "synthetic")).pipeline is pipeline


def test_the_repositorys_studies_have_the_stages_and_parameters_of_a_new_workspace():
    own, template = read_params(ROOT / "dvc.yaml"), read_params(creation._TEMPLATE)
    params = read_params(ROOT / "params.yaml")
    assert {name: stage for name, stage in own["stages"].items() if name != "synthesise"} == template[
        "stages"
    ]
    assert own["vars"] == [{"chordae_format": FORMAT}, {"studies": list(params)}]
    assert params == {name: preset_params(find_pipeline(name), "small", "synthetic") for name in PIPELINES}
