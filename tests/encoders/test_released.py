"""The released models, on stand-in weights, against their published definitions."""

import json
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from scipy import signal

from chordae.core.errors import InputError
from chordae.encoders.loading import load_encoder, load_saved_encoder, save_encoder
from chordae.encoders.names import local_weights
from chordae.encoders.released.catalogue import RELEASES
from chordae.encoders.released.signals import SIGNALS
from chordae.features.encoding import check_encoder, encode_recording
from chordae.features.params import Preparation
from chordae.features.sampling import sample_frames
from chordae.recordings.recording import UnreadableRecordingError
from encoders.stand_ins import write_ecgfounder, write_echoprime, write_hubert_ecg, write_panecho
from recordings.videos import drifting_frames, write_video

NARROW = {
    "ecgfounder": (write_ecgfounder, (12, 5000)),
    "hubert-ecg": (write_hubert_ecg, (12, 500)),
    "panecho": (write_panecho, (16, 3, 32, 32)),
}
CLIPS = {"frames": 1, "clip": "real", "mask": "none"}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    return {kind: write(folder / kind) for kind, (write, _) in NARROW.items()}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Each frame and each colour differs."""
    frames = np.uint8(np.asarray(drifting_frames(count=33)) * [1, 0.6, 0.3])
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", frames)


def blue_first(video, preparation):
    """The one clip as OpenCV gives it, (1, 3, frames, size, size) from 0 to 255."""
    frames, rows = sample_frames(video, preparation, clips=True, interpolation="nearest")
    return torch.tensor(frames[rows][..., ::-1].copy()).permute(0, 4, 1, 2, 3).float()


def by_channel(*values):
    return torch.tensor(values).view(3, 1, 1, 1)


def test_every_release_is_tested_here():
    assert RELEASES.keys() == {*NARROW, "echoprime"}


@pytest.mark.parametrize("kind", SIGNALS)
def test_an_ecg_network_gives_the_published_features(published, kind):
    (name, reference), ecgs = published[kind], torch.randn(2, *NARROW[kind][1])
    torch.testing.assert_close(load_encoder(name).model(ecgs), reference(ecgs))


def test_panecho_gives_the_published_features(published, video):
    (name, reference), preparation = published["panecho"], Preparation(framing="panecho", **CLIPS)
    clip = (blue_first(video, preparation) / 255 - by_channel(0.485, 0.456, 0.406)) / by_channel(
        0.229, 0.224, 0.225
    )
    with torch.no_grad():
        expected = reference(clip)
    np.testing.assert_allclose(encode_recording(video, load_encoder(name), preparation), expected, atol=1e-5)


@pytest.mark.slow
def test_echoprime_takes_every_published_weight(tmp_path):
    name, reference = write_echoprime(tmp_path / "echo_prime_encoder.pt")
    loaded = load_encoder(name).model.state_dict().values()
    assert all(torch.equal(*pair) for pair in zip(loaded, reference.state_dict().values(), strict=True))


@pytest.mark.slow
@pytest.mark.long
def test_echoprime_gives_the_published_features(video, tmp_path):
    name, reference = write_echoprime(tmp_path / "echo_prime_encoder.pt")
    preparation = Preparation(framing="echoprime", clip_stride=2, **CLIPS)
    mean, std = by_channel(29.110628, 28.076836, 29.096405), by_channel(47.989223, 46.456997, 47.20083)
    with torch.no_grad():
        expected = reference((blue_first(video, preparation) - mean) / std)
    np.testing.assert_allclose(encode_recording(video, load_encoder(name), preparation), expected, atol=1e-5)


@pytest.mark.parametrize("kind", NARROW)
def test_it_is_the_same_once_saved_or_sent_to_a_worker(published, kind, tmp_path):
    encoder, inputs = load_encoder(published[kind][0]), torch.randn(1, *NARROW[kind][1])
    save_encoder(encoder, tmp_path)
    for other in (load_saved_encoder(tmp_path), cloudpickle.loads(cloudpickle.dumps(encoder))):
        assert other.identity == encoder.identity
        assert other.model.required_preparation == encoder.model.required_preparation
        assert torch.equal(other.model(inputs), encoder.model(inputs))


def test_a_file_a_folder_and_the_hub_give_one_encoder(tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--Owner--Model", "0" * 40
    (folder := repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    name, _ = write_ecgfounder(file := folder / "12_lead_ECGFounder.pth")
    names = [
        name,
        f"ecgfounder:{folder}",
        "ecgfounder:hf:Owner/Model",
        f"ecgfounder:hf:Owner/Model/{file.name}",
    ]
    assert len({load_encoder(each).identity for each in names}) == 1
    assert [*map(local_weights, names)] == [file, folder, None, None]


def test_hubert_under_its_older_keys_and_beneath_a_classifier(tmp_path):
    name, _ = write_hubert_ecg(tmp_path)
    expected, weights = load_encoder(name).identity, {"classifier.weight": torch.ones(2, 32)}
    for key, tensor in load_file(tmp_path / "model.safetensors").items():
        older = key.replace("parametrizations.weight.original0", "weight_g")
        weights[f"hubert_ecg.{older.replace('parametrizations.weight.original1', 'weight_v')}"] = (
            tensor.clone()
        )
    save_file(weights, tmp_path / "model.safetensors")
    assert load_encoder(name).identity == expected


@pytest.mark.parametrize(
    ("kind", "under", "last"),
    [
        ("ecgfounder", "state_dict", "stage_list.6.block_list.3."),
        ("panecho", "weights", "encoder.transformer.layers.3."),
    ],
)
def test_a_checkpoint_must_have_every_block_and_nothing_else(published, tmp_path, kind, under, last):
    weights = torch.load(local_weights(published[kind][0]), weights_only=False)[under]
    faults = {
        "missing blocks": {under: {key: each for key, each in weights.items() if not key.startswith(last)}},
        "unexpected stray": {under: weights | {"stray": torch.ones(1)}},
        f"no weights under the key {under}": weights,
    }
    for cause, checkpoint in faults.items():
        torch.save(checkpoint, tmp_path / "faulty.pt")
        with pytest.raises(InputError, match=cause):
            load_encoder(f"{kind}:{tmp_path}/faulty.pt")


def test_weights_for_other_signals_are_refused(tmp_path):
    with pytest.raises(InputError, match="weights for one lead"):
        load_encoder(write_ecgfounder(tmp_path / "one.pth", leads=1)[0])
    name, _ = write_hubert_ecg(tmp_path)
    speech = json.loads((tmp_path / "config.json").read_text()) | {"conv_stride": [5, 2, 2, 2, 2]}
    (tmp_path / "config.json").write_text(json.dumps(speech))
    with pytest.raises(InputError, match="not that of HuBERT-ECG at 100 Hz"):
        load_encoder(name)
    with pytest.raises(InputError, match=r"not a folder with the config\.json"):
        load_encoder(f"{name}/model.safetensors")


def test_other_frames_are_refused_with_the_right_values(published, video):
    name = published["panecho"][0]
    encoder, advice = load_encoder(name), "set framing: panecho, size: 224, clip: real\\.$"
    with pytest.raises(InputError, match=f"^Encoder {name} .*{advice}"):
        check_encoder(name, encoder, Preparation(size=112))
    with pytest.raises(InputError, match=advice):
        encode_recording(video, encoder, Preparation(size=112))


def test_an_ecg_encoder_takes_no_pictures(published):
    name = published["hubert-ecg"][0]  # which would run on any array
    with pytest.raises(InputError, match="takes ECGs"):
        check_encoder(name, load_encoder(name), Preparation())


def test_a_registered_ecg_encoder_says_that_only_a_study_can_run_it(published, tmp_path):
    from chordae.tracking.python_model import ChordaeEncoder

    save_encoder(load_encoder(published["ecgfounder"][0]), tmp_path / "encoder")
    (served := ChordaeEncoder()).load_context(SimpleNamespace(artifacts={"model": tmp_path}))
    with pytest.raises(InputError, match="takes ECGs"):
        served.predict(None, {"path": ["e0.hea"]})


def waves(rate, *hertz):
    """(12, 10 s). Each lead is the one before, a little larger and later."""
    time, lead = np.arange(10 * rate) / rate, np.arange(12)[:, None]
    return sum((1 + lead / 4) * np.sin(2 * np.pi * each * time + lead) for each in hertz)


def test_ecgfounder_keeps_the_band_and_the_leads_proportions():
    prepared = SIGNALS["ecgfounder"](np.float32(waves(500, 10, 0.1, 50, 120) + 3), 500)
    middle, kept = prepared[:, 1500:3500], waves(500, 10)[:, 1500:3500]
    assert (prepared.mean(), prepared.std()) == pytest.approx((0, 1), abs=1e-5)
    np.testing.assert_allclose(middle / middle.std(), kept / kept.std(), atol=0.15)


def test_hubert_ecg_takes_five_seconds_of_each_lead_from_minus_one_to_one():
    alike = waves(100, 3) / (1 + np.arange(12)[:, None] / 4)
    prepared = SIGNALS["hubert-ecg"](np.float32(waves(500, 3) + 3), 500)
    np.testing.assert_allclose(prepared[:, 20:-20], alike[:, 20:480], atol=0.03)
    with pytest.raises(UnreadableRecordingError, match="94 Hz or less"):
        SIGNALS["hubert-ecg"](waves(50, 3), 50)


@pytest.mark.parametrize("kind", SIGNALS)
@pytest.mark.parametrize("rate", [250, 257, 1000])
def test_an_ecg_is_prepared_alike_at_any_rate_and_gain(kind, rate):
    tapered = (waves(each, 2, 7) * signal.windows.tukey(10 * each, 0.2) for each in (rate, 500))
    other, usual = SIGNALS[kind](3 * next(tapered), rate), SIGNALS[kind](next(tapered), 500)
    assert (other.shape, other.dtype) == (NARROW[kind][1], np.float32)
    assert np.corrcoef(other.ravel(), usual.ravel())[0, 1] > 0.995
