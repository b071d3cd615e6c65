"""lung-mil with an encoder that learns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from pydantic import ValidationError

from chordae.cohort.cohort import Cohort
from chordae.encoders.encoder import Preprocessing, frozen_encoder
from chordae.encoders.front import front_of
from chordae.encoders.timm_models import build_timm
from chordae.model.ensemble import Ensemble
from chordae.model.export import Graphs
from chordae.model.tuned_encoder import PretrainedEncoder
from chordae.operations.export.onnx_files import write_graph
from chordae.training.distributed import finished_training, train_on_ray
from chordae_pipelines.lung_mil import pipeline
from chordae_pipelines.lung_mil.exported import TUNED_ENCODER, ExportedLung
from chordae_pipelines.lung_mil.graphs import examination_graph, tuned_graph
from chordae_pipelines.lung_mil.params import LungParams
from support.bags import bag_cohort, problem, recipe, trained

SIZE = 32
LAST = {"fine_tune": "last_layers", "inputs": "early"}
MODELS = [LAST, {"fine_tune": "lora", "normaliser": "batch_norm"}, {"fine_tune": "all", "flip": 0.5}]


@pytest.fixture(scope="module")
def encoder():
    torch.manual_seed(0)
    network = build_timm("test_resnet")
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return frozen_encoder(network, Preprocessing((0.4,) * 3, (0.2,) * 3, "bilinear"))


def cohort_for(encoder, model):
    """Each recording has one to three frames, as the store would hold them for this model."""
    cohort, params, rng = bag_cohort(patients=8, folds=2), LungParams(**model), np.random.default_rng(0)
    last = None if params.stores_inputs else params.last_layers
    front = front_of(encoder, last) if params.tunes else encoder

    def stored():
        pixels = torch.tensor(rng.integers(rng.integers(50, 256), size=(rng.integers(1, 4), SIZE, SIZE, 3)))
        return front.model(front.preprocessing.normalised(pixels)).numpy()

    arrays = {key: stored() for key in cohort.arrays}
    start = PretrainedEncoder.of(encoder, last, SIZE, arrays["P0000-0"]) if params.tunes else None
    return replace(cohort, arrays=arrays, encoder=start)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_it_starts_as_the_frozen_model_and_each_members_encoder_learns_alone(encoder, model):
    frozen = {key: value for key, value in model.items() if key not in ("fine_tune", "flip")}
    tasks = [problem(cohort_for(encoder, each), each, epochs=1, batch_size=2) for each in (frozen, model)]
    (before, features), (network, frames) = (task.start() for task in tasks)
    cases = np.tile(np.arange(8), (2, 1))
    expected = before.eval()(features(cases)).scores
    torch.testing.assert_close(network.eval()(frames(cases)).scores, expected, rtol=0, atol=1e-3)

    together, alone = trained(tasks[1]), trained(replace(tasks[1], members=tasks[1].members[1:]))
    torch.testing.assert_close(together.scores[1], alone.scores[0], rtol=0, atol=1e-3)
    for name, parameter in network.encoders.members[1].named_parameters():
        unchanged = torch.equal(together.weights[f"encoders.members.1.{name}"], parameter)
        assert unchanged != parameter.requires_grad, name


def test_a_step_draws_a_few_frames_and_augments_them_by_its_seed(encoder):
    model = {"fine_tune": "all", "tuned_frames": 1, "flip": 1}
    task = problem(cohort := cohort_for(encoder, model), model)
    inputs, case = task.method.inputs(cohort), np.array([[0]])
    batch = inputs(case)
    stored = [frames[real] for frames, real in zip(batch["frames"][0, 0], batch["real"][0, 0], strict=True)]
    np.testing.assert_array_equal(stored[0], cohort.arrays["P0000-0"])
    encoders, drawn = task.start()[0].encoders, []
    encoders.members[0].register_forward_pre_hook(lambda _, given: drawn.append(given[0]))
    for seed in (0, 0, 1):
        everyone = np.zeros((len(task.members), 1), int)
        encoders(inputs(everyone, everyone + seed))
    assert torch.equal(drawn[0], drawn[1])
    assert not torch.equal(drawn[0], drawn[2])
    for frame, own in zip(drawn[0], stored, strict=True):
        assert any(torch.allclose(frame, each.flip(-1), atol=1e-5) for each in own)


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.study
@pytest.mark.usefixtures("ray_cluster")
def test_zero_3_matches_one_process_though_no_site_is_common_enough_for_an_embedding(encoder, tmp_path):
    cohort, train = cohort_for(encoder, model := {"fine_tune": "lora"}), {"epochs": 1, "batch_size": 2}
    task = problem(cohort, model, workers=2, zero_stage=3, **train)
    assert not task.method.sites
    train_on_ray({tmp_path: task}, print)
    expected = trained(problem(cohort, model, **train)).scores
    torch.testing.assert_close(finished_training(tmp_path).scores, expected, rtol=0, atol=2e-3)


def test_augmentation_is_refused_where_no_pixels_are_stored():
    with pytest.raises(ValidationError, match="augmentation needs pixels"):
        LungParams(fine_tune="last_layers", flip=0.5)


@pytest.mark.slow
def test_its_export_gives_the_same_scores_and_attention(encoder, tmp_path):
    task = problem(cohort := cohort_for(encoder, LAST), LAST, epochs=1)
    ensemble = Ensemble.of(pipeline, recipe(LAST), task.method.layout, [0, 1], trained(task).weights)
    graphs = {
        TUNED_ENCODER: tuned_graph(ensemble.network.encoders, torch.tensor(cohort.arrays["P0000-0"][:1])),
        "model": examination_graph(ensemble.method, ensemble.network, 2),
    }
    files = {
        name: tmp_path / f"{name}.onnx" for item in graphs.items() for name in write_graph(*item, tmp_path)
    }
    exported = replace(
        ensemble, method=ExportedLung(task.method.params, task.method.layout), network=Graphs(files)
    )
    new = replace(
        cohort, cohort=Cohort(cohort.cohort.examinations.drop(columns="fold"), cohort.cohort.recordings)
    )
    (found, tables), (expected, expected_tables) = exported.predict(new), ensemble.predict(new)
    assert expected["p_sick"].std() > 0.01
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-4)
    pd.testing.assert_frame_equal(tables["attention"], expected_tables["attention"], rtol=0, atol=1e-4)
