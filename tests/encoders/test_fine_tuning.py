"""What holds for every kind of encoder when it is fine-tuned."""

import pytest
import torch
from torch import nn

from chordae.encoders.encoder import Network, Preprocessing, UnusableEncoderError, frozen_encoder
from chordae.encoders.front import front_of
from chordae.encoders.layers import layers_of, sharing_weights
from chordae.encoders.loading import load_encoder, load_saved_encoder, save_encoder
from chordae.encoders.timm_models import build_timm
from chordae.model import tuned_encoder
from chordae.model.fine_tuning import fine_tune, load_pretrained
from chordae.model.fine_tuning_params import FineTuning
from chordae.model.recipe import Training
from chordae.model.tuned_encoder import PretrainedEncoder, TunedEncoder
from chordae.training.optimiser import optimiser_for
from encoders.small import FAMILIES, MEAN, STD, native_weights, write_echojepa, write_transformers

SIZE = 32  # which none was published for
TIMM = ("test_resnet", "test_efficientnet", "test_convnext", "test_vit")
UNCUTTABLE = ("dinov3_vit",)  # each block takes positions that are made from the picture
QUICK = ("test_resnet", "echojepa")
MODES = {
    "last layer": {"fine_tune": "last_layers"},
    "last layers, live": {"fine_tune": "last_layers", "tuned_layers": 2, "frozen_part": "live"},
    "LoRA": {"fine_tune": "lora"},
    "LoRA on the last layer": {"fine_tune": "lora", "tuned_layers": 1},
    "all": {"fine_tune": "all"},
}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(kind, marks=[] if kind in QUICK else pytest.mark.slow)
        for kind in (*TIMM, "echojepa", *FAMILIES)
    ],
)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def encoder(kind, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    if kind == "echojepa":
        return load_encoder(write_echojepa(folder / "checkpoint.pt", native_weights()))
    if kind in FAMILIES:
        return load_encoder(write_transformers(folder, kind))
    torch.manual_seed(0)
    network = build_timm(kind)
    for parameter in network.parameters():  # or a branch that starts at zero would hide any fault in it
        parameter.data += 0.1 * torch.randn_like(parameter)
    return frozen_encoder(network, Preprocessing(MEAN, STD, "bilinear"))


def run(encoder):
    """On the same three made-up inputs."""
    network, frames = sharing_weights(encoder.model), [2] * encoder.model.takes_clips
    network.adapt_to(SIZE)
    pixels = torch.randint(256, (3, *frames, SIZE, SIZE, 3), generator=torch.Generator().manual_seed(0))
    inputs = encoder.preprocessing.normalised(pixels)
    return network.check(inputs) if hasattr(network, "check") else network(inputs)


def started(encoder, params):
    """The part that learns, and what the store would hold."""
    last = None if params.stores_inputs else params.last_layers
    stored = run(front_of(encoder, last))
    start = PretrainedEncoder.of(encoder, last, SIZE, stored.numpy())
    start.load_into(tuned := TunedEncoder(params, start.layout))
    return tuned.train(), stored


@pytest.mark.parametrize("mode", MODES)
def test_it_starts_as_the_encoder_and_only_what_should_learn_changes(kind, encoder, mode):
    params, expected = FineTuning(**MODES[mode]), run(encoder)
    if kind in UNCUTTABLE and not params.stores_inputs:
        with pytest.raises(UnusableEncoderError, match=r"cannot be cut .*frozen_part to live"):
            started(encoder, params)
        return
    tuned, stored = started(encoder, params)
    torch.testing.assert_close(tuned(stored), expected, rtol=1e-4, atol=1e-5)
    assert tuned.width == expected.shape[1]

    optimiser = optimiser_for(tuned, Training(learning_rate=0.01))
    (tuned(stored) * torch.randn_like(expected)).sum().backward()
    optimiser.step()
    merged = tuned.merged_into(encoder)
    torch.testing.assert_close(run(merged), tuned(stored), rtol=1e-4, atol=1e-4)

    before, after = encoder.model.state_dict(), merged.model.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    layers = [tuple(f"{name}." for name in layer) for layer in layers_of(encoder.model)]
    learnt = [any(name.startswith(layer) for name in changed) for layer in layers]
    last = params.last_layers or len(layers) - (params.tuning == "lora")
    assert learnt == [False] * (len(layers) - last) + [True] * last
    if params.tuning != "all":
        assert all(name.startswith(sum(layers[-last:], ())) for name in changed)
    if params.tuning == "lora":
        assert all(before[name].ndim > 1 for name in changed)
        assert all(
            torch.linalg.matrix_rank((after[n] - before[n]).flatten(1), atol=1e-4) <= 8 for n in changed
        )
    assert all(
        torch.equal(each, before[name]) for name, each in tuned.network.named_buffers() if name in before
    )


@pytest.mark.parametrize("mode", ["LoRA", "all"])
def test_where_every_layer_learns_no_activations_are_kept_and_no_gradient_changes(encoder, mode, monkeypatch):
    tuned, stored = started(encoder, FineTuning(**MODES[mode]))
    monkeypatch.setattr(tuned_encoder, "_VALUES_AT_ONCE", 2 * stored[0].numel())
    learning, kept = [each for each in tuned.parameters() if each.requires_grad], []
    with torch.autograd.graph.saved_tensors_hooks(lambda each: kept.append(each) or each, lambda each: each):
        in_training = tuned(stored)
    assert sum(each.nbytes for each in kept) <= stored.nbytes
    direction = torch.randn_like(in_training)
    found, expected = (
        torch.autograd.grad(features, learning, direction, materialize_grads=True)
        for features in (in_training, tuned.eval()(stored))
    )
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


def test_rates_fall_by_layer(encoder):
    tuned, _ = started(encoder, FineTuning(fine_tune="all", encoder_rate=0.2, layer_decay=0.5))
    groups = optimiser_for(tuned, Training(learning_rate=1)).param_groups
    rates = {each: group["lr"] for group in groups for each in group["params"]}
    for depth, layer in enumerate(reversed(layers_of(encoder.model))):
        found = [
            rates[each]
            for name in layer
            for each in tuned.network.get_submodule(name).parameters()
            if each in rates
        ]
        assert min(found) == max(found) == pytest.approx(0.2 * 0.5**depth)


def test_a_merged_encoder_is_saved_and_loaded_as_any_other(encoder, tmp_path):
    tuned, _ = started(encoder, FineTuning(fine_tune="lora"))
    assert tuned.merged_into(encoder).identity == encoder.identity
    for parameter in filter(lambda each: each.requires_grad, tuned.parameters()):
        parameter.data += 0.01
    save_encoder(merged := tuned.merged_into(encoder), tmp_path)
    assert load_saved_encoder(tmp_path).identity == merged.identity != encoder.identity
    torch.testing.assert_close(run(load_saved_encoder(tmp_path)), run(merged))


def test_the_layers_of_a_resnet_are_its_residual_blocks():
    with torch.device("meta"):
        layers = layers_of(build_timm("resnet18"))
    assert [layer[0] for layer in layers[1:]] == [
        f"backbone.layer{s}.{b}" for s in (1, 2, 3, 4) for b in (0, 1)
    ]


class Plain(Network):
    def __init__(self, *, skips):
        super().__init__()
        self.first, self.norm, self.second = nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 4)
        self.last_norm, self.skips, self.architecture = nn.BatchNorm1d(4), skips, {}

    def forward(self, x):
        return self.last_norm(self.second(self.norm(self.first(x)))) + self.skips * x


def test_a_cut_that_would_give_other_features_is_refused():
    def front(network, last=1):
        return front_of(frozen_encoder(network, Preprocessing(MEAN, STD, "nearest")), last).model

    assert front(Plain(skips=False)).check(torch.randn(2, 4)).shape == (2, 4)
    with pytest.raises(UnusableEncoderError, match="cannot be cut before second"):
        front(Plain(skips=True)).check(torch.randn(2, 4))
    with pytest.raises(UnusableEncoderError, match="only 2 layers"):
        front(Plain(skips=False), last=3)


def test_only_layers_that_learn_may_take_new_batch_statistics():
    fine_tune(network := Plain(skips=False), FineTuning(fine_tune="last_layers"), learn_statistics=True)
    network.train()(torch.randn(8, 4))
    assert not network.norm.running_mean.any()
    assert network.last_norm.running_mean.all()


def test_pretrained_weights_load_strictly_under_lora():
    weights = Plain(skips=False).state_dict()
    fine_tune(network := Plain(skips=False), FineTuning(fine_tune="lora"))
    load_pretrained(network, weights)
    assert torch.equal(network.second.weight, weights["second.weight"])
    del weights["second.weight"]
    with pytest.raises(UnusableEncoderError, match="missing second"):
        load_pretrained(network, weights)
