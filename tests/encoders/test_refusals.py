"""Weights load whole and safely, or not at all."""

import json
import os
import subprocess
import sys
import threading
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from chordae.core.errors import InputError
from chordae.encoders.loading import load_encoder, load_saved_encoder, save_encoder
from chordae.encoders.names import local_weights
from chordae.features.encoding import check_encoder
from chordae.features.params import Preparation
from encoders.small import native_weights, write_echojepa, write_transformers

FAULTS = {
    "missing": lambda weights, key: weights.pop(key),
    "unexpected": lambda weights, key: weights.update({"stray.weight": torch.ones(1)}),
    "misshapen": lambda weights, key: weights.update({key: weights[key][1:].clone()}),
}


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("resnet18.a1_in1", "similar names are resnet18.a1_in1k"),
        ("", "no pretrained model"),
        ("facebook/dinov2-small", "write hf:facebook/dinov2-small"),
        ("torchvision:resnet18", "a timm name, hf:OWNER/MODEL"),
        ("hf:", "a timm name, hf:OWNER/MODEL"),
        ("hf:./absent", "neither a folder"),
        ("echojepa:absent.pt", "no file absent.pt"),
    ],
)
def test_an_unknown_name_says_what_to_write(name, advice):
    with pytest.raises(InputError, match=f"^Encoder {name}: .*{advice}"):
        load_encoder(name)


def test_a_timm_name_without_its_tag_means_the_default_weights():
    assert load_encoder("resnet18").identity == load_encoder("resnet18.a1_in1k").identity


def test_only_files_and_folders_count_as_local_weights(tmp_path):
    assert local_weights(f"hf:{tmp_path}") == tmp_path
    assert local_weights(f"echojepa:{tmp_path}/a.pt") == tmp_path / "a.pt"
    assert {local_weights(name) for name in ("resnet18", "hf:facebook/dinov2-small", "registry:a/1#0")} == {
        None
    }


@pytest.mark.parametrize("fault", FAULTS)
def test_echojepa_with_a_wrong_key(tmp_path, fault):
    weights = native_weights()
    FAULTS[fault](weights, "blocks.1.attn.qkv.bias")
    with pytest.raises(InputError, match=f"{fault} .*(stray|1.att)"):
        load_encoder(write_echojepa(tmp_path / "echojepa.pt", weights))


def test_echojepa_of_a_published_width_must_have_all_its_blocks(tmp_path):
    with pytest.raises(InputError, match=r"missing blocks\.1\."):
        load_encoder(write_echojepa(tmp_path / "short.pt", native_weights(width=768, depth=1)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"encoder": native_weights()}, "no weights under the key target_encoder"),
        ({"target_encoder": native_weights(), "object": Fraction(1, 3)}, "not safe to load"),
    ],
)
def test_a_checkpoint_of_another_kind(tmp_path, content, cause):
    torch.save(content, tmp_path / "other.pt")
    with pytest.raises(InputError, match=cause):
        load_encoder(f"echojepa:{tmp_path / 'other.pt'}")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("family", ["vit", "vjepa2"])
def test_transformers_with_a_wrong_key(tmp_path, family, fault):
    name, file = write_transformers(tmp_path, family), tmp_path / "model.safetensors"
    weights = {key: value.clone() for key, value in load_file(file).items()}
    FAULTS[fault](weights, min(key for key in weights if key.endswith("layernorm.bias")))
    save_file(weights, file)
    with pytest.raises(InputError, match=f"{fault} .*(stray|layernorm)"):
        load_encoder(name)


@pytest.mark.parametrize("fault", FAULTS)
def test_timm_with_a_wrong_key(tmp_path, monkeypatch, fault):
    weights = load_encoder("resnet18.a1_in1k").model.backbone.state_dict()
    weights |= {"fc.weight": torch.zeros(1000, 512), "fc.bias": torch.zeros(1000)}
    FAULTS[fault](weights, "layer4.1.bn2.bias")
    repository, commit = tmp_path / "models--timm--resnet18.a1_in1k", "0" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    save_file(weights, repository / "snapshots" / commit / "model.safetensors")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"stray|layer4\.1\.bn2\.bias"):
        load_encoder("resnet18.a1_in1k")


@pytest.mark.parametrize("damage", ["config.json", "model.safetensors", "preprocessor_config.json"])
@pytest.mark.parametrize("lost", [False, True], ids=["truncated", "lost"])
def test_an_incomplete_folder(tmp_path, damage, lost):
    name, file = write_transformers(tmp_path, "vit"), tmp_path / damage
    file.write_bytes(file.read_bytes()[:-20])
    if lost:
        file.unlink()
    with pytest.raises(InputError, match=f"Encoder {name}"):
        load_encoder(name)


def test_a_family_whose_features_are_not_known(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="model_type is bert, not one of"):
        load_encoder(f"hf:{tmp_path}")


@pytest.mark.parametrize("family", ["dinov2", "vit", "vjepa2"])
def test_a_size_that_would_lose_the_edges(tmp_path, family):
    name = write_transformers(tmp_path, family)
    with pytest.raises(InputError, match=r"prepare\.size 70: .*multiple of its patch size, 16"):
        check_encoder(name, load_encoder(name), Preparation(size=70))


@pytest.fixture
def saved(tmp_path):
    save_encoder(load_encoder(write_transformers(tmp_path / "published", "vit")), tmp_path / "saved")
    return tmp_path / "saved"


def test_saved_weights_with_one_bit_changed(saved):
    content = bytearray((saved / "weights.safetensors").read_bytes())
    content[-4] ^= 1
    (saved / "weights.safetensors").write_bytes(content)
    with pytest.raises(InputError, match="changed since it was saved"):
        load_saved_encoder(saved)


def test_a_saved_encoder_of_a_later_format(saved):
    description = json.loads((saved / "encoder.json").read_text())
    (saved / "encoder.json").write_text(json.dumps(description | {"format": 2}))
    with pytest.raises(InputError, match="format 2"):
        load_saved_encoder(saved)


@pytest.mark.slow
def test_cached_weights_cost_no_request_and_absent_ones_are_a_clear_error():
    cached = ["resnet18.a1_in1k", "hf:facebook/dinov2-small"]
    for name in cached:
        load_encoder(name)
    asked = []

    class EmptyHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

        def do_GET(self):
            self.do_HEAD()

    script = "import sys, chordae.encoders.loading as l; [l.load_encoder(name) for name in sys.argv[1:]]"
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-c", script, *cached, "hf:nobody/nothing"]
        result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        hub.shutdown()
    assert set(asked) == {"/nobody/nothing/resolve/main/config.json"}
    assert (
        "InputError: Encoder hf:nobody/nothing: nobody/nothing is not in the Hugging Face cache"
        in result.stderr
    )
