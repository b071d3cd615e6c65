"""Depth bands against each library's own maps, for each layout of activations."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.nn import functional as F

from chordae.core.hashing import file_hash
from chordae.encoders.depth_bands import by_depth_band
from chordae.encoders.encoder import Preprocessing, frozen_encoder
from chordae.encoders.loading import load_encoder
from chordae.encoders.timm_models import TimmNetwork, build_timm
from chordae.features.extraction import extract
from chordae.features.params import Preparation
from chordae.model.frozen_features import FROZEN_FEATURES
from chordae_store import Store
from encoders.small import MEAN, STD, native_weights, write_echojepa, write_transformers

SWIN = {"img_size": 64, "embed_dim": 12, "depths": (1, 2), "num_heads": (1, 1), "window_size": 4}


@pytest.mark.parametrize(
    ("name", "options", "block", "as_maps"),
    [
        ("test_efficientnet", {}, "blocks.3", lambda maps: maps),
        ("test_vit", {"img_size": 64}, "blocks.4", lambda tokens: tokens[:, 1:].mT.reshape(2, -1, 4, 4)),
        ("swin_tiny_patch4_window7_224", SWIN, "layers.1.blocks.0", lambda maps: maps.permute(0, 3, 1, 2)),
    ],
    ids=["maps", "tokens", "channels last"],
)
def test_they_pool_the_output_of_the_last_block_but_one(name, options, block, as_maps):
    backbone, seen = timm.create_model(name, **options), []
    encoder = frozen_encoder(TimmNetwork(name, backbone), Preprocessing(MEAN, STD, "bilinear"))
    backbone.get_submodule(block).register_forward_hook(lambda _, __, output: seen.append(output))
    encoder.model(images := torch.randn(2, 3, 64, 64))
    expected = F.adaptive_avg_pool2d(as_maps(seen[0]), (3, 1))[..., 0].mT.flatten(1)
    torch.testing.assert_close(by_depth_band(encoder).model(images), expected)


def test_a_video_encoder_keeps_its_output(tmp_path):
    name = write_echojepa(tmp_path / "checkpoint.pt", native_weights())
    assert load_encoder(f"{name}, by depth band").identity == load_encoder(name).identity


def test_an_encoder_that_a_study_trained_keeps_the_layer_that_learnt():
    published = frozen_encoder(build_timm("test_resnet"), Preprocessing(MEAN, STD, "bilinear"))
    tuned = replace(published, trained_on=frozenset({"a recording"}))
    assert by_depth_band(published).identity != published.identity
    assert by_depth_band(tuned) is tuned


@pytest.mark.slow
def test_a_packed_model_gives_the_stored_bands_which_have_keys_of_their_own(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "still.png")
    whole, preparation = write_transformers(tmp_path / "vit", "vit"), Preparation(size=64, mask="none")
    name, store = f"{whole}, by depth band", Store(tmp_path / "store")
    keys = extract({(source := file_hash(path)): path}, [whole, name], preparation, store).keys
    output, bands = (store.get(keys[each][source]) for each in (whole, name))
    assert (output.shape, bands.shape) == ((1, 32), (1, 96))
    FROZEN_FEATURES.pack(name, tmp_path / "model")
    np.testing.assert_array_equal(FROZEN_FEATURES.unpack(tmp_path / "model", preparation)(path), bands)
