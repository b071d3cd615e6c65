"""Features against each library's own way of computing them."""

import os

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
import transformers
from PIL import Image

from chordae.encoders.loading import load_encoder
from chordae.features.encoding import encode_recording
from chordae.features.params import Preparation
from chordae.recordings.reading import read_frames
from encoders.small import FAMILIES, native_weights, write_echojepa, write_transformers
from recordings.videos import drifting_frames, write_video

VJEPA2 = "facebook/vjepa2-vitl-fpc64-256"


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def still(tmp_path):
    speckle = np.random.default_rng(0).integers(0, 30, (300, 300, 3), np.uint8)
    Image.fromarray(drifting_frames(1, 300, 300)[0] // 2 + speckle).save(tmp_path / "still.png")
    return tmp_path / "still.png"


def assert_matches(name, path, expected, **preparation):
    features = encode_recording(path, load_encoder(name), Preparation(**preparation))
    np.testing.assert_allclose(features, expected, rtol=0, atol=1e-4 * float(expected.abs().max()))


def processed(processor, image, size):
    """The published processor, given the size that chordae resizes to and no crop."""
    resized = image.resize((size, size), processor.resample)
    return processor(resized, do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values


def vjepa_reference(source, frames, size):
    processor = transformers.AutoVideoProcessor.from_pretrained(source)
    resized = np.stack([Image.fromarray(frame).resize((size, size), processor.resample) for frame in frames])
    clip = processor(resized, do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values_videos
    model = transformers.VJEPA2Model.from_pretrained(source, crop_size=size)
    return model.get_vision_features(clip).mean(dim=1)


@pytest.mark.parametrize(
    ("name", "size", "options"),
    [
        ("resnet18.a1_in1k", 224, {}),
        ("resnet50.a1_in1k", 224, {}),
        ("vit_small_patch16_224.augreg_in21k_ft_in1k", 224, {}),
        ("vit_small_patch16_224.augreg_in21k_ft_in1k", 112, {"img_size": 112}),
    ],
)
def test_timm(still, name, size, options):
    model = timm.create_model(name, pretrained=True, num_classes=0, **options).eval()
    config = timm.data.resolve_model_data_config(model) | {"crop_pct": 1.0, "input_size": (3, size, size)}
    image = timm.data.create_transform(**config)(Image.open(still))
    assert_matches(name, still, model(image[None]), size=size)


def test_dinov2(still):
    processor = transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    expected = model(processed(processor, Image.open(still), 224)).pooler_output
    assert_matches("hf:facebook/dinov2-small", still, expected)


@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - {"vjepa2"}))
def test_each_image_family(tmp_path, still, family):
    name = write_transformers(tmp_path, family)
    pixels = processed(transformers.AutoImageProcessor.from_pretrained(tmp_path), Image.open(still), 64)
    if family == "vit_mae":
        expected = transformers.ViTMAEModel.from_pretrained(tmp_path, mask_ratio=0.0)(pixels)[0][:, 0]
    else:
        model = getattr(transformers, FAMILIES[family][0]).from_pretrained(tmp_path)
        if hasattr(model, "classifier"):  # the features are what the published classifier is given
            model.classifier = torch.nn.Flatten()
            expected = model(pixels).logits
        else:
            expected = model(pixels).pooler_output
    assert_matches(name, still, expected, size=64)


@pytest.mark.parametrize("size", [64, 48], ids=["published size", "another size"])
def test_vjepa_on_real_frames(tmp_path, size):
    frames, name = drifting_frames(16, 80, 80), write_transformers(tmp_path, "vjepa2")
    video = write_video(tmp_path / "clip.avi", frames, "ffv1", "bgr0")
    assert_matches(name, video, vjepa_reference(tmp_path, frames, size), size=size, clip="real")


def test_vjepa_on_a_still_repeated_sixteen_times(tmp_path, still):
    name = write_transformers(tmp_path, "vjepa2")
    assert_matches(name, still, vjepa_reference(tmp_path, [np.asarray(Image.open(still))] * 16, 64), size=64)


@pytest.mark.skipif(
    not os.environ.get("CHORDAE_TEST_LARGE"), reason="1.3 GB of weights: set CHORDAE_TEST_LARGE"
)
@pytest.mark.parametrize(("index", "size"), [(0, 224), (150, 224), (300, 256)])
def test_the_published_vjepa_on_real_clips(real_data, index, size):
    path = sorted((real_data / "covid-blues" / "lus_videos").glob("*.mp4"))[index]
    frames = read_frames(path)
    start = (len(frames) - 15) // 2
    expected = vjepa_reference(VJEPA2, frames[start : start + 16], size)
    assert_matches(f"hf:{VJEPA2}", path, expected, size=size, clip="real", frames=1)


def native_forward(weights, clip, heads):
    """V-JEPA 2's encoder written out over the checkpoint's own keys. `clip` is (3, frames, size, size)."""

    def apply(function, layer, x, *options, **named):
        return function(x, *options, weights[f"{layer}.weight"], weights[f"{layer}.bias"], **named)

    patches = apply(F.conv3d, "patch_embed.proj", clip, stride=(2, 16, 16))
    positions = torch.cartesian_prod(*map(torch.arange, patches.shape[1:]))
    tokens = patches.flatten(1).T
    width = (tokens.shape[1],)

    def rotated(x):  # 20 of a head's 64 values for each of time, height and width
        parts = list(x.split(20, dim=-1))
        for axis in range(3):
            angles = (positions[:, axis, None] * 10_000 ** -(torch.arange(10) / 10)).repeat(1, 2)
            turned = torch.stack([-parts[axis][..., 1::2], parts[axis][..., ::2]], dim=-1).flatten(-2)
            parts[axis] = parts[axis] * angles.cos() + turned * angles.sin()
        return torch.cat(parts, dim=-1)

    for block in ("blocks.0", "blocks.1"):
        normed = apply(F.layer_norm, f"{block}.norm1", tokens, width, eps=1e-6)
        q, k, v = apply(F.linear, f"{block}.attn.qkv", normed).view(-1, 3, heads, 64).permute(1, 2, 0, 3)
        mixed = (rotated(q) @ rotated(k).mT / 8).softmax(dim=-1) @ v
        tokens = tokens + apply(F.linear, f"{block}.attn.proj", mixed.transpose(0, 1).flatten(1))
        normed = apply(F.layer_norm, f"{block}.norm2", tokens, width, eps=1e-6)
        tokens = tokens + apply(
            F.linear, f"{block}.mlp.fc2", F.gelu(apply(F.linear, f"{block}.mlp.fc1", normed))
        )
    return apply(F.layer_norm, "norm", tokens, width, eps=1e-6).mean(dim=0, keepdim=True)


def test_echojepa(tmp_path):
    weights, frames = native_weights(), drifting_frames(16, 48, 48)
    mean, std = torch.tensor([timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD])
    clip = ((torch.tensor(frames) / 255 - mean) / std).permute(3, 0, 1, 2)
    name = write_echojepa(tmp_path / "echojepa.pt", weights)
    video = write_video(tmp_path / "clip.avi", frames, "ffv1", "bgr0")
    assert_matches(name, video, native_forward(weights, clip, heads=2), size=48, clip="real")
