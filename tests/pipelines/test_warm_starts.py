"""Warm starts of the networks that hold a pretrained encoder, however it is fine-tuned, and of MONAI's."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from chordae.encoders.loading import load_encoder, save_encoder
from chordae.model.ensemble import Ensemble
from chordae.model.recipe import Recipe, Training
from chordae.model.warm_start import Source
from chordae.tasks.data import Data
from chordae.training.members import HELD_OUT
from chordae.training.plan import TrainingPlan
from chordae.training.warm_plan import warm_plan
from chordae_pipelines.echo_hmil.clip_encoders import as_pixels
from chordae_pipelines.echo_seg.method import SegMethod
from chordae_pipelines.echo_seg.synthetic.cohort import synthesise
from support import echo
from support.phantoms import examinations_in, tiny

pytestmark = pytest.mark.slow
RESNET = "resnet18.a1_in1k"


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    synthesise(folder := tmp_path_factory.mktemp("phantoms"), patients=4)
    phantoms, discs = examinations_in(folder), echo.shrinking_discs(8)
    stored = echo.before_the_last_layer(echo.noise_cohort([2] * 8))

    def segmenting(**model):
        params = tiny(**{"network": "pretrained", "decoder_widths": (8, 8)} | model)
        return TrainingPlan.of(SegMethod, Recipe(params, Training(fold_models=1)), phantoms)

    return {
        "pretrained": segmenting,
        "UNet": partial(segmenting, network="monai:UNet(channels=(4, 8), strides=(2,))"),
        "SegResNet": partial(segmenting, network="monai:SegResNet(init_filters=8)"),
        "motion": lambda **model: echo.problem(discs, echo.MOTION | model),
        "stored": lambda **model: echo.problem(stored, {"backbone": "x", "tuned_layers": 1} | model),
    }


def as_if_trained(plan):
    network, _ = plan.start()
    torch.manual_seed(0)
    for parameter in filter(lambda each: each.requires_grad, network.parameters()):
        parameter.data = parameter + 0.02 * torch.randn_like(parameter)
    return Ensemble(Recipe(plan.method.params, plan.settings), [0], plan.method, network)


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("pretrained", "all", "last_layers"),
        ("pretrained", "all", "lora"),
        ("pretrained", "lora", "frozen"),
        ("UNet", None, None),
        ("SegResNet", None, None),
        ("motion", None, None),
        ("motion", "lora", "lora"),
        ("stored", "last_layers", "last_layers"),
        ("stored", "last_layers", "lora"),
    ],
)
def test_it_begins_as_its_source_ended_and_other_labels_renew_little(plans, kind, before, after):
    model, plan = as_if_trained(plans[kind](fine_tune=before)), plans[kind](fine_tune=after)
    source = Source.of_model("old/1", "", model, plan.development.data)
    network, inputs = warm_plan(plan, source, HELD_OUT).start()
    with torch.no_grad():
        ours, theirs = (each.eval()(inputs(np.array([[0, 1]]))) for each in (network, model.network))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
    record = warm_plan(plan, replace(source, data=Data(labels=("other",))), HELD_OUT).warm.record
    assert 1 <= len(record.new) <= 2
    assert 0.7 * record.total < record.kept < record.total


@pytest.mark.parametrize(("kind", "fine_tune"), [("pretrained", "lora"), ("motion", None)])
def test_a_whole_encoder_starts_a_network_that_drops_its_last_stages(plans, kind, fine_tune, tmp_path):
    theirs = load_encoder(RESNET)
    weight = theirs.model.backbone.layer2[1].conv2.weight.add_(1)
    save_encoder(theirs, tmp_path / "encoder")
    source = Source.of_checkpoint("it", "", tmp_path / "encoder" / "weights.safetensors")
    plan = warm_plan(plans[kind](fine_tune=fine_tune), source, HELD_OUT)
    (ours,) = (each for name, each in plan.start()[0].named_modules() if name.endswith("layer2.1.conv2"))
    assert torch.equal(ours.weight, weight)
    assert plan.warm.record.unused == ["backbone.layer3", "backbone.layer4"]


def test_the_temporal_head_is_standardised_by_the_encoder_that_it_starts_with(plans, tmp_path):
    theirs = load_encoder(RESNET)
    theirs.model.backbone.layer2[1].bn2.bias.add_(5)
    save_encoder(theirs, tmp_path / "encoder")
    source = Source.of_checkpoint("it", "", tmp_path / "encoder" / "weights.safetensors")
    plan = warm_plan(plans["motion"](), source, HELD_OUT)
    network, inputs = plan.start()
    backbone, rows = network.eval().members[0].f.backbone, map(inputs.rows, plan.members[0].training)
    cells = backbone._cells(as_pixels(inputs.clips(np.concatenate(list(rows)))))
    assert abs(backbone.head.scaler(cells).mean()) < 0.1
