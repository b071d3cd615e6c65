"""Which clips the model weighed, and where in them it looked."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import torch
from matplotlib import colormaps
from PIL import Image, ImageDraw
from torch import Tensor

from chordae.core.console import progress
from chordae.model.lending import on_best_device
from chordae_pipelines.echo_hmil.bags import Bags
from chordae_pipelines.echo_hmil.clip_encoders import VideoEncoder, as_pixels
from chordae_pipelines.echo_hmil.inference import embed_clips, infer, pool_whole
from chordae_pipelines.echo_hmil.model import BagNetwork

_CLIPS_SHOWN, _TILE, _LINE = 3, 224, 18  # the last two in pixels


@torch.enable_grad()
def grad_cam(member: BagNetwork, bags: Bags, case: int, slots: Sequence[int], choice: Any) -> Tensor:
    """(maps, slots, T, H, W): one for each of the member's `explained` logits.

    The gradient is the examination's, through the pooling. It is taken to each embedding first, and from
    there into one clip at a time, so that only one clip's activations are ever held.
    """
    assert isinstance(member.f, VideoEncoder)
    backbone, z = member.f.backbone, embed_clips(member, bags, case).requires_grad_()
    logits = member.heads(pool_whole(member, bags, case, z)[0])
    explained = member.explained(logits, choice)
    by_head = [torch.autograd.grad(logit, z, retain_graph=True)[0] for logit in explained]
    maps = []
    for slot in slots:
        pixels = as_pixels(bags.clips(bags.rows(case)[[slot]])).to(z.device)
        with torch.no_grad():
            activations = backbone.feature_map(pixels)
        embedding = backbone.embed(activations.requires_grad_())[0]
        for outer in by_head:
            (gradient,) = torch.autograd.grad(embedding, activations, outer[slot], retain_graph=True)
            coarse = (gradient.mean(dim=(2, 3, 4), keepdim=True) * activations.detach()).sum(1, keepdim=True)
            maps.append(backbone.to_pixels(coarse[0, 0].relu().cpu(), pixels.shape[2:]))
    return torch.stack(maps).unflatten(0, (len(slots), -1)).transpose(0, 1)


def draw_overlays(members: Sequence[BagNetwork], bags: Bags, folder: Path, caption: str) -> None:
    """One picture an examination, with a row for each of its most attended clips."""
    cohort = bags.cohort
    with progress("Drawing overlays", len(cohort.examinations)) as advance:
        for case, exam_id in enumerate(cohort.examinations["exam_id"]):
            attention, slots, heads, maps = _explain(members, bags, case)
            rows = bags.rows(case)[slots]
            titles = [
                f"{rank}. attention {attention[slot]:.2f}, {Path(path).name}"
                for rank, (slot, path) in enumerate(
                    zip(slots, cohort.recordings["path"][rows], strict=True), 1
                )
            ]
            sheet = _sheet(bags.clips(rows).numpy(), maps[: len(heads)], heads, titles, caption)
            sheet.save(folder / f"{quote(exam_id, safe='')}.png")
            advance()


def _explain(
    members: Sequence[BagNetwork], bags: Bags, case: int
) -> tuple[np.ndarray, list[int], list[str], np.ndarray]:
    """The attention, the clips to show, the maps' headings and the maps, each over all members."""
    results, maps = [], []
    for member in members:
        with on_best_device(member):
            results.append(infer(member, bags, case))
    outputs = np.mean([result.outputs.cpu().numpy() for result in results], axis=0)
    attention = np.mean([result.attention.cpu().numpy() for result in results], axis=0)
    slots = np.argsort(-attention, kind="stable")[:_CLIPS_SHOWN].tolist()
    choice, headings = members[0].to_explain(outputs)
    for member in members:
        with on_best_device(member):
            maps.append(grad_cam(member, bags, case, slots, choice))
    return attention, slots, headings, torch.stack(maps).mean(dim=0).numpy()


def _sheet(
    clips: np.ndarray, maps: np.ndarray, heads: Sequence[str], titles: Sequence[str], caption: str
) -> Image.Image:
    """Each row shows the frame in which the first map peaks. A head's colours share one scale."""
    sheet = Image.new("RGB", (_TILE * (1 + len(heads)), 2 * _LINE + len(clips) * (_LINE + _TILE)))
    pen = ImageDraw.Draw(sheet)
    pen.text((4, sheet.height - _LINE + 3), caption)
    for column, heading in enumerate(["Frame", *heads]):
        pen.text((column * _TILE + 4, 3), heading)
    heat = maps / maps.max(axis=(1, 2, 3, 4), keepdims=True).clip(min=1e-12)
    for row, (clip, title) in enumerate(zip(clips, titles, strict=True)):
        top, frame = _LINE + row * (_LINE + _TILE), maps[0, row].max(axis=(1, 2)).argmax()
        pen.text((4, top + 3), title)
        for column, tile in enumerate(
            [clip[frame], *(_overlay(clip[frame], head[row, frame]) for head in heat)]
        ):
            sheet.paste(Image.fromarray(tile).resize((_TILE, _TILE)), (column * _TILE, top + _LINE))
    return sheet


def _overlay(frame: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """On grey, so that the map is not mistaken for colour Doppler."""
    opacity = 0.6 * heat[..., None]
    colours = 255 * colormaps["inferno"](heat)[..., :3]
    return ((1 - opacity) * frame.mean(axis=-1, keepdims=True) + opacity * colours).astype(np.uint8)
