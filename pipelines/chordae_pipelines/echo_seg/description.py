"""What was run, in words, for the report and the model card."""

from itertools import compress

from chordae.model.custom_network import describe_network
from chordae.report.formatting import count, listing
from chordae.tasks.masks.params import Masks
from chordae_pipelines.echo_seg.network_names import MONAI
from chordae_pipelines.echo_seg.params import SegParams

_TASKS = {"frequency": "frequency-aware denoising", "masked-frequency": "masked frequency modelling"}


def describe(params: SegParams, masks: Masks, *, warm: bool) -> str:
    """`warm` is whether it started from another model, which the platform names."""
    frames = "ED and ES" if params.supervision == "ed-es" else "labelled"
    entropy = "BCE" if len(masks.values) == 1 else "cross-entropy"
    loss = f"The loss, {params.bce_weight:g} {entropy} + {params.dice_weight:g} Dice, is on {frames} frames."
    views = (
        " Each frame is scored as it is and in two turned copies, whose logits are averaged."
        * params.test_views
    )
    return (
        f"{_network(params, warm)} {loss}{params.describe_augmentation()}{views}{_structures(params, masks)}"
    )


def _network(params: SegParams, warm: bool) -> str:
    clips = f"clips of up to {params.frames} frames"
    if params.custom_network:
        return f"The {describe_network(params)} learnt from {clips}."
    if params.is_monai:
        return f"MONAI's {params.network.removeprefix(MONAI)} segments each frame alone."
    if params.network == "u-net":
        return f"A U-Net of {len(params.unet_widths)} levels segments each frame alone."
    if params.network == "pretrained":
        near = f"up to {count(params.context_frames, 'frame')} on either side"
        context = f"compares a frame with {near}, or a still with that of the other phase"
        return (
            f"The pretrained encoder {params.encoder}, {params.describe_tuning()}, feeds a light decoder, "
            f"which {context if params.context_frames else 'sees each frame alone'}."
        )
    guidance = " and ".join(["TSG"] * params.tsg + ["STG"] * params.stg) or "neither TSG nor STG"
    task = _TASKS.get(params.pretraining, params.pretraining)
    start = f"was pretrained on the training patients by {task}" if params.pretext else "started at random"
    return f"CISR-Net, with {guidance}, learnt from {clips}." + f" Its encoder {start}." * (not warm)


def _structures(params: SegParams, masks: Masks) -> str:
    names, tidied = list(masks.structures), params.largest_part
    if not names:
        return " Only each mask's largest part is kept, with its holes filled." * tidied
    solid = list(compress(names, params.solid_among(masks)))
    filled = (
        f", and only the largest part of {listing(solid)} is kept, with its holes filled" if solid else ""
    )
    return f" It segments {listing(names)}, which share no pixel." + f" Specks are removed{filled}." * tidied
