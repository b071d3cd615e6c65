"""HuBERT-ECG: transformers' HuBERT, over the twelve leads laid end to end."""

import json
from typing import Any

from torch import Tensor, nn
from torch.nn.utils.parametrize import remove_parametrizations
from transformers import HubertConfig, HubertModel

from chordae.encoders.encoder import Encoder, UnusableEncoderError, require_matching_keys
from chordae.encoders.released.chain import NO_PIXELS, Chain, Mean, assembled, renamed
from chordae.encoders.weight_files import named_file, read_weights

_SETTINGS = (
    *("conv_dim", "conv_kernel", "conv_stride", "conv_bias", "feat_extract_norm", "feat_extract_activation"),
    *("feat_proj_layer_norm", "num_conv_pos_embeddings", "num_conv_pos_embedding_groups", "layer_norm_eps"),
    *("hidden_size", "hidden_act", "intermediate_size", "num_attention_heads", "num_hidden_layers"),
)
_STRIDES_AT_100_HZ = [4, 2, 2, 2, 2]  # the authors' code has others for other rates
_POSITIONS = "stem.0.positions.conv.weight"
_RENAMES: dict[str, str | None] = {
    r"^hubert_ecg\.": "",
    r"^(final_proj|label_embedding|classifier)\.|^masked_spec_embed$": None,
    r"^feature_extractor\.conv_layers\.": "stem.0.convolutions.",
    r"^feature_projection\.": "stem.0.projection.",
    r"^encoder\.pos_conv_embed\.": "stem.0.positions.",
    r"^encoder\.layer_norm\.": "stem.0.norm.",
    r"^encoder\.layers\.(\d+)\.": r"blocks.\1.layer.",
    r"parametrizations\.weight\.original0$": "weight_g",
    r"parametrizations\.weight\.original1$": "weight_v",
}


class _Stem(nn.Module):
    def __init__(self, hubert: Any) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(*hubert.feature_extractor.conv_layers)
        self.projection = hubert.feature_projection
        self.positions, self.norm = hubert.encoder.pos_conv_embed, hubert.encoder.layer_norm
        remove_parametrizations(self.positions.conv, "weight")  # `load` folds its two factors into one weight

    def forward(self, signal: Tensor) -> Tensor:
        tokens = self.projection(self.convolutions(signal.flatten(1)[:, None]).transpose(1, 2))
        return self.norm(tokens + self.positions(tokens))


class _Block(nn.Module):
    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, tokens: Tensor) -> Tensor:
        output = self.layer(tokens)
        return output[0] if isinstance(output, tuple) else output  # by the release of transformers


def build(config: dict[str, Any]) -> Chain:
    """Maps (batch, 12, 500) to the mean of the last layer's tokens."""
    settings: dict[str, Any] = config | {"attn_implementation": "sdpa"}
    hubert: Any = HubertModel(HubertConfig(**settings))
    return Chain("hubert-ecg", config, _Stem(hubert), map(_Block, hubert.encoder.layers), Mean(axis=1))


def load(place: str) -> Encoder:
    described = named_file(place, "config.json")
    try:
        published = json.loads(described.read_bytes())
        config = {name: published[name] for name in _SETTINGS}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UnusableEncoderError(f"{place} is not a folder with the config.json of a HuBERT") from error
    if config["conv_stride"] != _STRIDES_AT_100_HZ or published.get("do_stable_layer_norm"):
        raise UnusableEncoderError("its configuration is not that of HuBERT-ECG at 100 Hz")
    weights = renamed(
        read_weights(named_file(place, "model.safetensors", "pytorch_model.bin")), None, _RENAMES
    )
    require_matching_keys(missing={f"{_POSITIONS}_g", f"{_POSITIONS}_v"} - weights.keys())
    length, direction = weights.pop(f"{_POSITIONS}_g").float(), weights.pop(f"{_POSITIONS}_v").float()
    weights[_POSITIONS] = direction * length / direction.norm(dim=(0, 1), keepdim=True)
    return assembled(build, config, weights, NO_PIXELS)
