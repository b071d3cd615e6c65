"""What holds for every kind of encoder."""

import dataclasses

import numpy as np
import pytest
import torch

from chordae.encoders.encoder import frozen_encoder
from chordae.encoders.loading import load_encoder, load_saved_encoder, save_encoder
from chordae.encoders.transformers_models import IMAGE_FAMILIES
from chordae.features.encoding import encode_recording
from chordae.features.params import Preparation
from encoders.small import FAMILIES, native_weights, write_echojepa, write_transformers
from recordings.videos import drifting_frames, overwrite, write_video

PREPARATION = Preparation(frames=3, size=96, clip_frames=4)


@pytest.fixture(scope="module", params=["resnet18.a1_in1k", "echojepa", *FAMILIES])
def name(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    if request.param == "echojepa":
        return write_echojepa(folder / "checkpoint.pt", native_weights())
    return write_transformers(folder, request.param) if request.param in FAMILIES else request.param


@pytest.fixture(scope="module")
def encoder(name):
    return load_encoder(name)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", drifting_frames())


def test_every_supported_family_is_under_this_contract():
    assert FAMILIES.keys() == {*IMAGE_FAMILIES, "vjepa2"}


def test_each_instance_gets_its_own_row(encoder, video):
    features = encode_recording(video, encoder, PREPARATION)
    assert (features.dtype, features.ndim) == (np.float32, 2)
    assert len(np.unique(features, axis=0)) == len(features) == 3


def test_nothing_is_left_to_chance(name, encoder, video):
    expected = encode_recording(video, encoder, PREPARATION)
    state = torch.manual_seed(123).get_state()
    again = load_encoder(name)
    assert again.identity == encoder.identity
    np.testing.assert_array_equal(encode_recording(video, again, PREPARATION), expected)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_saved_encoder_is_the_same_encoder(encoder, video, tmp_path):
    expected = encode_recording(video, encoder, PREPARATION)
    save_encoder(encoder, tmp_path / "first")
    loaded = load_saved_encoder(tmp_path / "first")
    save_encoder(loaded, tmp_path / "second")
    assert loaded.identity == encoder.identity
    np.testing.assert_array_equal(encode_recording(video, loaded, PREPARATION), expected)
    for file in (tmp_path / "first").iterdir():
        assert file.read_bytes() == (tmp_path / "second" / file.name).read_bytes()
    assert "/" not in (tmp_path / "first" / "encoder.json").read_text()


def test_an_encoder_does_not_change_with_the_file_that_it_came_from(encoder, tmp_path):
    save_encoder(encoder, tmp_path)
    loaded, file = load_saved_encoder(tmp_path), tmp_path / "weights.safetensors"
    overwrite(file, 0, bytes(file.stat().st_size))
    assert frozen_encoder(loaded.model, loaded.preprocessing).identity == encoder.identity


def test_the_identity_covers_weights_and_preprocessing(name):
    encoder = load_encoder(name)
    other = frozen_encoder(encoder.model, dataclasses.replace(encoder.preprocessing, mean=(0, 0, 0)))
    list(encoder.model.parameters())[-1].view(-1)[-1] += 1e-3
    nudged = frozen_encoder(encoder.model, encoder.preprocessing)
    assert len({encoder.identity, other.identity, nudged.identity}) == 3


def test_bf16_differs_little_from_fp32(encoder, video):
    full = Preparation(frames=1, size=64, clip_frames=2)
    half = full.model_copy(update={"precision": "bf16"})
    exact, rough = (torch.tensor(encode_recording(video, encoder, each)) for each in (full, half))
    assert not torch.equal(exact, rough)
    assert torch.cosine_similarity(exact, rough).min() > 0.995
