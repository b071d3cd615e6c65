"""echo-seg: local attention against an unfold-based version, and the paper preset's size and latency."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate

import numpy as np
import torch
from ruamel.yaml import YAML
from torch import Tensor
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from chordae.core.console import say
from chordae.core.device import chosen_device
from chordae_pipelines.echo_seg import pipeline
from chordae_pipelines.echo_seg.attention.neighbours import Window
from chordae_pipelines.echo_seg.attention.operators import local_attention, local_probabilities
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.network.layers import heads_for
from chordae_pipelines.echo_seg.params import SegParams
from shared.steps import median_seconds

DEVICE = torch.device(chosen_device())
CLIPS = 8 if DEVICE.type == "cuda" else 1
PAPER = SegParams(**YAML(typ="safe").load(pipeline.presets / "paper.yaml")["model"])
NEAR, DILATED = Window((3, 3, 3)), Window((3, 3, 3), (1, 2, 2))


def unfolded(x: Tensor, window: Window) -> Tensor:
    """(clips, frames, rows, columns, heads, width, neighbours)"""
    reach = [side // 2 * step for side, step in zip(window.sides, window.dilation, strict=True)]
    x = F.pad(x, [0, 0, 0, 0, *np.repeat(reach[::-1], 2).tolist()])
    for axis, (half, step) in enumerate(zip(reach, window.dilation, strict=True), start=1):
        x = x.unfold(axis, 2 * half + 1, 1)[..., ::step]
    return x.flatten(-3)


def unfold_probabilities(query: Tensor, key: Tensor, window: Window) -> Tensor:
    outside = unfolded(torch.ones_like(key[:1, ..., :1, :1]), window)[..., 0, :] == 0
    scores = (query[..., None, :] @ unfolded(key, window))[..., 0, :] / query.shape[-1] ** 0.5
    return scores.masked_fill(outside, -torch.inf).softmax(dim=-1)


def unfold_attention(query: Tensor, key: Tensor, value: Tensor, window: Window) -> Tensor:
    return (unfolded(value, window) @ unfold_probabilities(query, key, window)[..., None])[..., 0]


def tsg(
    probabilities: Callable, attention: Callable, a: Tensor, b: Tensor, value: Tensor, projection: Tensor
) -> Tensor:
    p = probabilities(a.flatten(-2)[..., None, :], b.flatten(-2)[..., None, :], NEAR)[..., 0, :]
    query, key = ((p @ own).view(value.shape) for own in projection)
    return attention(query, key, value, NEAR)


def peak_bytes(run: Callable[[], object]) -> int:
    """Beyond what is already held."""
    if DEVICE.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        run()
        return torch.cuda.max_memory_allocated() - before
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True
    ) as profile:
        run()
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events if event.name() == "[memory]"))


def operators(frames: int = PAPER.frames) -> None:
    def features(side: int, width: int) -> list[Tensor]:
        shape = (CLIPS, frames, side, side, heads_for(width), width // heads_for(width))
        return [torch.randn(shape, device=DEVICE, requires_grad=True) for _ in range(3)]

    shallow, _, deep, _ = PAPER.widths
    cases = {
        f"TSG, 14 x 14 x {deep}": (
            partial(tsg, local_probabilities, local_attention),
            partial(tsg, unfold_probabilities, unfold_attention),
            [*features(14, deep), torch.randn(2, NEAR.size, deep, device=DEVICE, requires_grad=True)],
        ),
        f"STG, 56 x 56 x {shallow}": (
            partial(local_attention, window=DILATED),
            partial(unfold_attention, window=DILATED),
            features(56, shallow),
        ),
    }
    say(
        f"Forward and backward on the {DEVICE.type.upper()}, for {CLIPS} x {frames} frames at the paper "
        "preset's sizes:"
    )
    for name, (*versions, inputs) in cases.items():
        runs = [
            lambda own=own, inputs=inputs: torch.autograd.grad(own(*inputs).square().sum(), inputs)
            for own in versions
        ]
        error = max(
            ((a - b).abs().max() / b.abs().max()).item() for a, b in zip(runs[0](), runs[1](), strict=True)
        )
        (ours, theirs), (held, unfolding) = (
            [median_seconds(run, 5) * 1000 for run in runs],
            [peak_bytes(run) / 2**20 for run in runs],
        )
        say(f"  {name:<19} {ours:7.1f} ms against {theirs:.1f}: {theirs / ours:.1f} times as fast")
        say(
            f"  {'':<19} {held:7.0f} MiB against {unfolding:.0f}: {held / unfolding:.0%} of the memory; "
            f"gradients within {error:.0e}"
        )


@torch.no_grad()
def paper_preset() -> None:
    network, clip = Segmenter(PAPER).network.eval(), torch.rand(1, PAPER.frames, 224, 224)
    with FlopCounterMode(display=False) as counter:
        network(clip)
    size = sum(parameter.numel() for parameter in network.parameters())
    say(
        f"The paper preset: {size / 1e6:.1f} M parameters, and {counter.get_total_flops() / 2e9:.1f} G "
        "multiply-adds a clip"
    )
    say(f"  {median_seconds(lambda: network(clip), 1):.1f} s a clip on the CPU")


if __name__ == "__main__":
    operators()
    paper_preset()
