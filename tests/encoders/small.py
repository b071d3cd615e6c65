"""Small random checkpoints, in each layout that is published."""

import torch
import transformers

_VIT = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "patch_size": 16,
    "image_size": 64,
}
_CONVNEXT = {"hidden_sizes": [8, 16], "depths": [1, 1], "num_stages": 2}
# Each with the head that it is usually published with.
FAMILIES = {
    "convnext": ("ConvNextForImageClassification", _CONVNEXT),
    "convnextv2": ("ConvNextV2ForImageClassification", _CONVNEXT),
    "dinov2": ("Dinov2Model", _VIT),
    "dinov2_with_registers": ("Dinov2WithRegistersModel", _VIT),
    "dinov3_vit": ("DINOv3ViTModel", _VIT | {"intermediate_size": 64}),
    "resnet": ("ResNetForImageClassification", {"hidden_sizes": [128, 128], "depths": [1, 1]}),
    "vit": ("ViTForImageClassification", _VIT | {"intermediate_size": 64}),
    "vit_mae": ("ViTMAEForPreTraining", _VIT | {"intermediate_size": 64, "decoder_num_hidden_layers": 1}),
    "vjepa2": ("VJEPA2Model", _VIT | {"crop_size": 64, "pred_num_hidden_layers": 1, "pred_hidden_size": 72}),
}
MEAN, STD = (0.3, 0.4, 0.5), (0.2, 0.25, 0.3)


def write_transformers(folder, family, seed=0):
    head, settings = FAMILIES[family]
    torch.manual_seed(seed)
    # Larger weights than by default, or attention is uniform and positions have no effect.
    config = transformers.AutoConfig.for_model(family, initializer_range=0.2, **settings)
    getattr(transformers, head)(config).save_pretrained(folder)
    processor = transformers.VJEPA2VideoProcessor if family == "vjepa2" else transformers.ViTImageProcessor
    processor(image_mean=MEAN, image_std=STD).save_pretrained(folder)
    return f"hf:{folder}"


def native_weights(width=128, depth=2):
    shapes = {"patch_embed.proj": (width, 3, 2, 16, 16), "norm": (width,)}
    block = {
        "norm1": (width,),
        "attn.qkv": (3 * width, width),
        "attn.proj": (width, width),
        "norm2": (width,),
        "mlp.fc1": (4 * width, width),
        "mlp.fc2": (width, 4 * width),
    }
    shapes |= {f"blocks.{index}.{part}": shape for index in range(depth) for part, shape in block.items()}
    generator, weights = torch.Generator().manual_seed(0), {}
    for layer, shape in shapes.items():
        weights[f"{layer}.weight"] = 0.1 * torch.randn(shape, generator=generator) + (len(shape) == 1)
        weights[f"{layer}.bias"] = 0.1 * torch.randn(shape[0], generator=generator)
    return weights


def write_echojepa(path, weights):
    target = {f"module.backbone.{key}": value for key, value in weights.items()}
    student = {key: torch.zeros_like(value) for key, value in target.items()}
    torch.save({"encoder": student, "target_encoder": target, "epoch": 3, "loss": 0.5}, path)
    return f"echojepa:{path}"
