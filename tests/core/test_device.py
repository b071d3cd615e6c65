import pytest
import torch

from chordae.cluster.capacity import gpus_or_default
from chordae.core import device
from chordae.core.errors import InputError

OLD_DRIVER = (
    "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver"
)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """With a driver's file, and a torch that starts CUDA on an H100."""
    monkeypatch.setattr(device, "_DRIVER_FILES", (tmp_path,))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    answers = {
        "init": None,
        "device_count": 1,
        "get_device_capability": (9, 0),
        "get_device_name": "Tesla V100",
    }
    answers["get_arch_list"] = ["sm_75", "sm_80", "sm_90"]
    for name in answers:
        monkeypatch.setattr(torch.cuda, name, lambda *_, name=name: answers[name])
    device.gpu_fault.cache_clear()
    yield answers
    device.gpu_fault.cache_clear()


@pytest.mark.parametrize(("setting", "chosen"), [("", "cuda"), ("CUDA", "cuda"), ("cpu", "cpu")])
def test_one_setting_chooses_the_device(machine, monkeypatch, capsys, setting, chosen):
    monkeypatch.setenv("CHORDAE_DEVICE", setting)
    device.check_device()
    assert (device.chosen_device(), capsys.readouterr().err) == (chosen, "")


def test_the_cpu_overrules_a_studys_gpus(monkeypatch):
    monkeypatch.setenv("CHORDAE_DEVICE", "cpu")
    assert gpus_or_default(1) == gpus_or_default(None) == 0


@pytest.mark.parametrize(
    "cause", [r"too old \(found version 11040\)", "Tesla V100, of compute capability 7.0"]
)
def test_a_gpu_that_cannot_be_used_is_named(machine, monkeypatch, capsys, cause):
    def start():
        raise RuntimeError(OLD_DRIVER)

    machine["get_device_capability"] = (7, 0)
    if "old" in cause:
        monkeypatch.setattr(torch.cuda, "init", start)
    monkeypatch.setenv("CHORDAE_DEVICE", "cuda")
    with pytest.raises(InputError, match=cause):
        device.check_device()
    monkeypatch.setenv("CHORDAE_DEVICE", "auto")
    device.check_device()
    assert device.chosen_device() == "cpu"
    assert cause.replace("\\", "") in capsys.readouterr().err


@pytest.mark.parametrize(
    ("setting", "cause"), [("cuda", "there is no GPU"), ("cuda:1", "CUDA_VISIBLE_DEVICES")]
)
def test_a_setting_that_cannot_be_met_is_refused(monkeypatch, setting, cause):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("CHORDAE_DEVICE", setting)
    with pytest.raises(InputError, match=cause):
        device.check_device()


@pytest.mark.parametrize(
    ("card", "built_for", "runs"),
    [
        ((8, 9), "sm_86", True),
        ((8, 0), "sm_86", False),
        ((12, 0), "sm_90", False),
        ((12, 0), "compute_90", True),
    ],
)
def test_kernels_serve_the_cards_that_cuda_says(card, built_for, runs):
    assert device.has_kernels(card, [built_for]) == runs
