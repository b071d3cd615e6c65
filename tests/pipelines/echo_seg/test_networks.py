"""The networks that are not the paper's: a timm encoder under the light decoder, and MONAI's."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from pydantic import ValidationError

from chordae.core.errors import InputError
from chordae.model.ensemble import Ensemble
from chordae.model.recipe import Recipe, Training
from chordae.tasks.masks.loss import dice
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_seg import pipeline
from chordae_pipelines.echo_seg.clips import Clips
from chordae_pipelines.echo_seg.method import SegMethod
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.network import pretrained
from chordae_pipelines.echo_seg.network.from_monai import MonaiNet
from support.phantoms import tiny


def untrained(name="test_resnet", size=64, **changes):
    torch.manual_seed(0)
    layout = {"architecture": {"library": "timm", "name": name}, "colours": [[0.5] * 3] * 2}
    return pretrained.PretrainedNet(tiny(network="pretrained", encoder=name, **changes), layout, size, 2)


def learnt(network):
    network.train()(torch.rand(2, 2, 64, 64)).square().mean().backward()
    return {name for name, parameter in network.named_parameters() if parameter.grad is not None}


@pytest.mark.parametrize("name", ["test_resnet", "test_convnext", "test_efficientnet", "test_vit", "dla46_c"])
def test_any_family_of_encoders_gives_masks_and_keeps_no_deeper_stage(name):
    network = untrained(name, context_frames=1)
    assert network(torch.rand(2, 3, 64, 64)).shape == (2, 3, 2, 64, 64)
    assert learnt(network) == dict(network.named_parameters()).keys()


def test_fine_tuning_decides_what_the_encoder_learns():
    def of_encoder(**changes):
        return {name.split(".")[2] for name in learnt(untrained(**changes)) if name.startswith("encoder.")}

    assert of_encoder(fine_tune="frozen") == set()
    assert of_encoder(fine_tune="last_layers") == {"layer3"}
    assert of_encoder(fine_tune="lora") == {"layer1", "layer2", "layer3"}


@pytest.mark.parametrize("reach", [0, 2])
def test_a_frame_is_changed_by_its_context_alone(reach):
    network, clip = untrained(context_frames=reach).eval(), torch.rand(1, 7, 64, 64, requires_grad=True)
    network(clip)[0, 3].sum().backward()
    assert clip.grad[0].flatten(1).any(dim=1).tolist() == [abs(at - 3) <= network.reach for at in range(7)]
    assert network.reach == reach
    still = clip[:, :1]
    assert torch.allclose(network(still.expand(1, 3, 64, 64))[:, :1], network(still), atol=1e-5)


def test_the_ends_of_a_contraction_get_the_context_that_they_had_as_a_pair():
    decoder, clip = untrained(context_frames=16).eval().decoder, torch.empty(1, 17, 64, 64)
    ed, es = ([torch.rand(channels[0].in_channels, 4, 4) for channels in decoder.lateral] for _ in range(2))
    for each in decoder.lateral:
        each[-1] = torch.nn.Identity()  # so that what lies between ED and ES still does after it
    phases = torch.linspace(0, 1, 17)[:, None, None, None]
    stages = [first.lerp(last, phases) for first, last in zip(ed, es, strict=True)]
    as_a_pair = decoder([each[[0, -1]] for each in stages], clip[:, :2])
    torch.testing.assert_close(decoder(stages, clip)[[0, -1]], as_a_pair)
    assert not torch.allclose(decoder([each[:1] for each in stages], clip[:, :1]), as_a_pair[:1], atol=1e-3)


def test_a_clip_holds_only_labelled_frames(phantoms):
    cases = np.arange(16)[None]
    batch = Clips(phantoms, tiny(network="pretrained", frames=10))(cases, cases)
    assert batch["labelled"].shape == (1, 16, 2, 2)
    assert batch["labelled"].all()
    areas = batch["masks"].sum(dim=(-3, -2, -1))
    assert (areas.amin(dim=-1) < 0.95 * areas.amax(dim=-1)).all()  # ED and ES, and not one of them twice


def test_each_test_view_is_brought_back_to_the_frame():
    class Threshold(torch.nn.Module):
        def forward(self, clips):
            return clips - 0.5

    clips = torch.zeros(1, 2, 64, 64)
    clips[0, 0, 4:24, 36:60] = clips[0, 1, 40:56, 4:20] = 1
    member = Segmenter(tiny(test_views=True), Threshold()).eval()
    for view in member.views.views:
        assert dice((view.undo(Threshold()(view.apply(clips))) > 0).float(), clips).min() > 0.98
    assert not torch.equal(member.logits(clips)[:, :, 0], clips - 0.5)
    assert torch.equal(member.train().logits(clips)[:, :, 0], clips - 0.5)


@pytest.mark.slow
def test_a_model_of_lone_frames_segments_a_video_frame_by_frame(phantoms):
    params = tiny(network="pretrained", decoder_widths=(16, 16), context_frames=2, frames=1)
    recipe = Recipe(params, Training(epochs=1, batch_size=8, learning_rate=0.01, fold_models=1))
    plan, video = TrainingPlan.of(SegMethod, recipe, phantoms), torch.rand(1, 3, 64, 64)
    *_, trained = train_in_process(plan)
    model = Ensemble.of(pipeline, recipe, plan.method.layout, [0], trained.weights)
    network = model.network.eval().members[0].network
    torch.testing.assert_close(network(video)[0], network(video.transpose(0, 1))[:, 0])


@pytest.mark.slow
def test_published_weights_are_the_start_and_a_trained_model_needs_no_download(phantoms, monkeypatch):
    params = tiny(network="pretrained", decoder_widths=(16, 16), encoder_rate=1, context_frames=2)
    recipe = Recipe(params, Training(epochs=5, batch_size=1, learning_rate=0.01, fold_models=1))
    plan, images = TrainingPlan.of(SegMethod, recipe, phantoms), torch.rand(1, 3, 64, 64)
    published = timm.create_model(params.encoder, pretrained=True, features_only=True, out_indices=(1, 2))
    started = plan.start()[0].eval().members[0].network.encoder
    torch.testing.assert_close(started(images), published.eval()(images))
    *_, trained = train_in_process(plan)
    monkeypatch.delattr(pretrained, "load_encoder")
    model = Ensemble.of(pipeline, recipe, plan.method.layout, [0], trained.weights)
    held_out = phantoms.cohort.where(phantoms.cohort.examinations["fold"] == 0)
    frames, _ = model.predict(replace(phantoms, cohort=held_out))
    assert frames["dice"].mean() > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["UNet", "DynUNet(filters=[4, 4, 4, 4, 4], deep_supervision=True)", "SegResNet(init_filters=8)"]
)
def test_monais_networks_are_built_by_name(name):
    network = MonaiNet(f"monai:{name}", 64, 3)
    assert type(network.network).__name__ == name.partition("(")[0]
    assert network(torch.rand(1, 2, 64, 64)).shape == (1, 2, 3, 64, 64)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("SegResnet", "Did you mean SegResNet"),
        ("UNet(depth=3)", "'depth'"),
        ("DenseNet121", "not its masks"),
    ],
)
def test_what_monai_cannot_segment_with_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        MonaiNet(f"monai:{name}", 64, 1)


def test_without_monai_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "monai.networks", None)
    with pytest.raises(InputError, match=r"chordae\[monai\]"):
        MonaiNet("monai:UNet", 64, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"network": "monai:UNet(channels=range(3))"}, "plain values"),
        ({"network": "monai:FlexibleUNet(pretrained=True)"}, "start at random"),
        ({"network": "pretrained", "encoder": "hf:facebook/dinov2-small"}, "a timm name"),
        ({"fine_tune": "lora"}, "needs `network: pretrained`"),
    ],
)
def test_parameters_that_cannot_work_are_refused(changes, message):
    with pytest.raises(ValidationError, match=message):
        tiny(**changes)
