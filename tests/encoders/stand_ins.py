"""Random weights in the files that the released models' authors publish, narrow where that is possible.

Each writer returns the encoder's name, and the published network as a function of what its authors feed it.
"""

from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

_STAGES = ((16, 2), (32, 2), (32, 2), (48, 3), (48, 3), (64, 4), (64, 4))  # widths and depths


def _randomised(module, spread=0.1):
    """Biases, norms and layer scales too, so that every weight has an effect."""
    with torch.no_grad():
        for each in module.parameters():
            each += spread * torch.randn_like(each) / (each[0].numel() ** 0.25 if each.ndim > 1 else 1)
    return module.eval()


def write_ecgfounder(path, leads=12):
    torch.manual_seed(0)
    shapes, norms, inputs = {"first_conv.conv": (16, leads, 16), "dense": (150, 64)}, {"first_bn": 16}, 16
    for stage, (width, depth) in enumerate(_STAGES):
        for block in (f"stage_list.{stage}.block_list.{index}" for index in range(depth)):
            shapes |= {
                f"{block}.conv1.conv": (width, inputs, 1),
                f"{block}.conv2.conv": (width, 16, 16),
                f"{block}.conv3.conv": (width, width, 1),
                f"{block}.se_fc1": (width // 2, width),
                f"{block}.se_fc2": (width, width // 2),
            }
            norms |= {f"{block}.bn1": inputs, f"{block}.bn2": width, f"{block}.bn3": width}
            inputs = width
    weights = {}
    for layer, shape in shapes.items():
        weights[f"{layer}.weight"] = torch.randn(shape) / np.prod(shape[1:]) ** 0.5
        weights[f"{layer}.bias"] = 0.1 * torch.randn(shape[0])
    for layer, width in norms.items():
        weights |= _randomised(nn.BatchNorm1d(width)).state_dict(prefix=f"{layer}.")
    torch.save({"state_dict": weights, "step": 9, "val_auroc": np.float64(0.9)}, path)
    return f"ecgfounder:{path}", partial(_ecgfounder, weights)


def _ecgfounder(weights, x):
    def layer(name, x, stride=1):
        weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        if weight.ndim == 2:
            return F.linear(x, weight, bias)
        lacking = (-(-x.shape[-1] // stride) - 1) * stride + weight.shape[-1] - x.shape[-1]
        x = F.pad(x, (lacking // 2, -(-lacking // 2)))
        return F.conv1d(x, weight, bias, stride, groups=x.shape[1] // weight.shape[1])

    x = F.silu(layer("first_conv.conv", x, 2))
    for stage, (width, depth) in enumerate(_STAGES):
        for index in range(depth):
            block = f"stage_list.{stage}.block_list.{index}"
            y = layer(f"{block}.conv1.conv", F.silu(x) if stage or index else x)
            y = layer(f"{block}.conv2.conv", F.silu(y), 1 if index else 2)
            y = layer(f"{block}.conv3.conv", F.silu(y))
            y *= layer(f"{block}.se_fc2", F.silu(layer(f"{block}.se_fc1", y.mean(2)))).sigmoid()[..., None]
            x = x if index else F.pad(x, (0, x.shape[2] % 2)).unflatten(2, (-1, 2)).amax(3)
            y[:, (width - x.shape[1]) // 2 :][:, : x.shape[1]] += x
            x = y
    return x.mean(2)


def write_hubert_ecg(folder, **changes):
    from safetensors.torch import save_file
    from transformers import HubertConfig, HubertModel

    torch.manual_seed(0)
    settings = {"conv_dim": [8] * 5, "conv_kernel": [10, 3, 3, 2, 2], "conv_stride": [4, 2, 2, 2, 2]}
    settings |= {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "num_hidden_layers": 3}
    hubert = _randomised(HubertModel(HubertConfig(**settings | changes)))
    heads = {"final_proj.0.weight": (16, 32), "final_proj.0.bias": (16,), "label_embedding.0.weight": (9, 16)}
    folder.mkdir(exist_ok=True)
    weights = hubert.state_dict() | {key: torch.zeros(shape) for key, shape in heads.items()}
    save_file(weights, folder / "model.safetensors")
    described = hubert.config.to_json_string(use_diff=False)
    (folder / "config.json").write_text(described.replace('"hubert"', '"hubert_ecg", "vocab_sizes": [9]'))
    return f"hubert-ecg:{folder}", lambda x: hubert(x.flatten(1)).last_hidden_state.mean(1)


def write_panecho(path):
    from torchvision.models.convnext import CNBlockConfig, ConvNeXt

    torch.manual_seed(0)
    stages = [CNBlockConfig(*each) for each in ((4, 8, 3), (8, 16, 3), (16, 32, 9), (32, None, 3))]
    frames, positions = _randomised(ConvNeXt(stages)), 0.1 * torch.randn(1, 16, 32)
    frames.classifier[2] = nn.Identity()
    time = _randomised(nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 8, 32, batch_first=True), 4))
    weights = {
        **frames.state_dict(prefix="encoder.encoder.model."),
        **time.state_dict(prefix="encoder.transformer."),
        **nn.Linear(32, 1).state_dict(prefix="pericardial-effusion_head.1."),
        "encoder.time_encoder.pe": positions,
    }
    torch.save({"weights": weights}, path)
    return f"panecho:{path}", lambda x: time(frames(x.reshape(16, 3, 224, 224)) + positions).mean(1)


def write_echoprime(path):
    from torchvision.models.video import mvit_v2_s

    torch.manual_seed(0)
    with torch.device("meta"):  # its own initialisation takes seconds
        mvit = mvit_v2_s(num_classes=512).eval()
    weights = {
        key: (torch.rand(each.shape) - 0.5) / 10 + (each.ndim == 1 and key.endswith("weight"))
        for key, each in mvit.state_dict().items()
    }
    mvit.load_state_dict(weights, assign=True)
    torch.save(weights, path)
    return f"echoprime:{path}", mvit
