import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import video

from chordae.core.errors import InputError
from chordae.training.in_process import train_in_process
from chordae_pipelines.echo_hmil.backbones import build_backbone
from chordae_pipelines.echo_hmil.params import VIDEO_BACKBONES
from chordae_pipelines.echo_hmil.pretrained import load_pretrained
from support.echo import noise_cohort, params, problem

# With the classifier of Kinetics-400, as the model zoos of torchvision and PyTorchVideo count them.
PUBLISHED_MILLIONS = {"swin3d_t": 28.16, "r2plus1d_18": 31.51, "x3d_m": 3.79}


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("name", VIDEO_BACKBONES)
def test_each_backbone_runs_forward_and_backward(name, narrow):
    backbone, clips = build_backbone(name, narrow=narrow, pretrained=False), torch.rand(2, 3, 2, 32, 32)
    with torch.no_grad():
        torch.testing.assert_close(backbone.eval()(clips)[:1], backbone(clips[:1]), atol=1e-3, rtol=1e-3)
    embeddings = backbone.train()(clips)
    embeddings.square().sum().backward()
    assert embeddings.shape == (2, backbone.width)
    assert all(each.grad.isfinite().all() for each in backbone.parameters())
    assert next(backbone.parameters()).grad.any()
    if not narrow:
        count = sum(each.numel() for each in backbone.parameters()) + 400 * (backbone.width + 1)
        assert round(count / 1e6, 2) == PUBLISHED_MILLIONS[name]


@pytest.mark.parametrize(
    ("name", "classifier", "published"),
    [("swin3d_t", "head", video.Swin3D_T_Weights), ("r2plus1d_18", "fc", video.R2Plus1D_18_Weights)],
)
def test_a_checkpoint_of_torchvision_gives_its_embeddings(tmp_path, name, classifier, published):
    reference, clips = getattr(video, name)().eval(), torch.rand(1, 3, 2, 32, 32)
    torch.save(reference.state_dict(), tmp_path / f"{name}.pth")
    setattr(reference, classifier, torch.nn.Identity())
    backbone = build_backbone(name, narrow=False, pretrained=True)
    load_pretrained(backbone, params(backbone=name, weights=str(tmp_path)))
    transform = published.KINETICS400_V1.transforms()
    mean, std = (torch.tensor(values).view(3, 1, 1, 1) for values in (transform.mean, transform.std))
    with torch.no_grad():
        torch.testing.assert_close(
            backbone.eval()(clips), reference((clips - mean) / std), atol=1e-4, rtol=1e-4
        )


@pytest.fixture
def weights(tmp_path):
    state = build_backbone("r2plus1d_18", narrow=True, pretrained=True).trunk.state_dict()
    save_file(state, tmp_path / "weights.safetensors")
    return str(tmp_path / "weights.safetensors"), state


@pytest.mark.parametrize(
    ("tuning", "learnt"),
    [
        ({}, {"stem", "layer1", "layer2"}),
        ({"frozen": True}, set()),
        ({"fine_tune": "last_layers"}, {"layer2"}),
    ],
)
def test_training_starts_from_the_weights_and_keeps_their_statistics(weights, tuning, learnt):
    path, state = weights
    (progress,) = train_in_process(problem(noise_cohort([2] * 8), {"weights": path} | tuning))
    after = {key: progress.weights[f"members.0.f.backbone.trunk.{key}"] for key in state}
    changed = [key for key in state if not torch.equal(state[key], after[key])]
    assert {key.split(".")[0] for key in changed} == learnt
    assert not [key for key in changed if "running" in key]
    torch.testing.assert_close(after, state, atol=0.01, rtol=0)


def test_random_weights_are_not_fine_tuned_since_their_batch_norms_would_never_learn():
    with pytest.raises(ValueError, match="`fine_tune` needs `weights`"):
        params(fine_tune="all")


def test_weights_of_another_backbone_or_of_no_file_are_refused(weights):
    backbone = build_backbone("x3d_m", narrow=True, pretrained=True)
    for path, cause in ((weights[0], "do not match the architecture"), ("absent.pth", "there is no file")):
        with pytest.raises(InputError, match=cause):
            load_pretrained(backbone, params(backbone="x3d_m", weights=path))


@pytest.mark.parametrize("name", ["r2plus1d_18", "x3d_m"])
def test_a_heat_map_peaks_at_the_centre_of_its_cells_receptive_field(name):
    backbone, clips = build_backbone(name, narrow=True, pretrained=True), torch.ones(1, 3, 4, 96, 96)
    for key, parameter in backbone.named_parameters():
        parameter.data.fill_(0 if ".block." in key else 0.1)  # symmetric filters, and no global gate
    cells = backbone.feature_map(clips.requires_grad_())[0, 0]
    (field,) = torch.autograd.grad(cells[0, 5, 7], clips)
    marked = torch.zeros_like(cells).index_put(
        (torch.tensor(0), torch.tensor(5), torch.tensor(7)), torch.tensor(1.0)
    )
    peak = backbone.to_pixels(marked, (4, 96, 96))[0].argmax().item()
    assert field.sum(dim=(0, 1, 2)).nonzero().float().mean(dim=0).tolist() == pytest.approx(divmod(peak, 96))
