from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chordae_pipelines.echo_seg.attention import on_cpu, on_gpu
from chordae_pipelines.echo_seg.attention.neighbours import Window, neighbours
from chordae_pipelines.echo_seg.attention.operators import local_attention
from chordae_pipelines.echo_seg.model import SemanticsToTexture, TransitionToSemantics

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]
extents = st.tuples(*[st.integers(1, 4)] * 3)
windows = st.builds(Window, st.tuples(*[st.sampled_from([1, 3, 5])] * 3), st.tuples(*[st.integers(1, 2)] * 3))


def around(point, extent, window):
    """Each neighbour inside the clip, by the number of its displacement."""
    steps = product(*(range(-(side // 2), side // 2 + 1) for side in window.sides))
    places = (
        tuple(p + s * d for p, s, d in zip(point, step, window.dilation, strict=True)) for step in steps
    )
    return {
        n: place
        for n, place in enumerate(places)
        if all(0 <= p < e for p, e in zip(place, extent, strict=True))
    }


def slow_attention(query, key, value, window):
    """One clip, (frames, rows, columns, heads, width), a point at a time."""
    extent, rows = query.shape[:3], []
    for m in product(*map(range, extent)):
        keys, values = (
            torch.stack([each[n] for n in around(m, extent, window).values()]) for each in (key, value)
        )
        weights = ((query[m] * keys).sum(dim=-1) / query.shape[-1] ** 0.5).softmax(dim=0)
        rows.append((weights[..., None] * values).sum(dim=0))
    return torch.stack(rows).view(value.shape)


def slow_tsg(module, x):
    """Equations 6 and 7, on one clip of (frames, channels, rows, columns)."""
    f = module.norm(x.permute(0, 2, 3, 1))
    a, b, p = module.linear1(f), module.linear2(f), f.new_zeros(*f.shape[:3], module.window.size)
    for m in product(*map(range, f.shape[:3])):
        near = around(m, f.shape[:3], module.window)
        p[m][list(near)] = (torch.stack([a[m] @ b[n] for n in near.values()]) / f.shape[-1] ** 0.5).softmax(
            dim=0
        )
    p = p / p.square().mean(dim=-1, keepdim=True).sqrt()
    q, k, v = (each.unflatten(-1, module.heads) for each in (module.query(p), module.key(p), module.value(f)))
    return x + module.out(slow_attention(q, k, v, module.window).flatten(-2).permute(0, 3, 1, 2))


def slow_stg(module, texture, semantics):
    """Equations 8 and 9."""
    g, f = (
        module.proj(torch.cat([texture, semantics], dim=1).permute(0, 2, 3, 1)),
        texture.permute(0, 2, 3, 1),
    )
    q, k, v = (each.unflatten(-1, module.heads) for each in (module.query(g), module.key(g), module.value(f)))
    return texture + module.out(slow_attention(q, k, v, module.window).flatten(-2).permute(0, 3, 1, 2))


def assert_same_with_gradients(fast, slow, leaves):
    probe = torch.randn_like(fast)
    ours, theirs = ([each, *torch.autograd.grad((each * probe).sum(), leaves)] for each in (fast, slow))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


@given(extents, windows)
def test_local_attention_equals_the_explicit_sum_at_every_border(extent, window):
    torch.manual_seed(0)
    inputs = [torch.randn(2, *extent, 2, 8, requires_grad=True) for _ in range(3)]
    slow = torch.stack([slow_attention(*clip, window) for clip in zip(*inputs, strict=True)])
    assert_same_with_gradients(local_attention(*inputs, window), slow, inputs)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("kind", "slow", "inputs", "dilation"),
    [(TransitionToSemantics, slow_tsg, 1, (1, 1, 1)), (SemanticsToTexture, slow_stg, 2, (1, 2, 2))],
)
def test_both_guidances_equal_their_equations(kind, slow, inputs, dilation, device):
    torch.manual_seed(0)
    module = kind(48, Window((3, 3, 3), dilation)).to(device).eval()
    torch.nn.init.ones_(module.out[1].weight)
    maps = [torch.randn(2 * 3, 48, 4, 5, device=device, requires_grad=True) for _ in range(inputs)]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        explicit = torch.cat(
            [slow(module, *clip) for clip in zip(*(each.chunk(2) for each in maps), strict=True)]
        )
        assert_same_with_gradients(module(*maps, frames=3), explicit, [*maps, *module.parameters()])


@given(extents, windows, st.booleans())
def test_the_passes_that_a_gpu_compiles_equal_those_of_the_cpu(extent, window, transposed):
    torch.manual_seed(0)
    table = neighbours(window, extent, torch.device("cpu"))
    a, b, weights = (torch.randn(2, len(table), 2, width) for width in (8, 8, window.size))
    pairs = [
        (on_gpu.gathered_products(a, b, table, -torch.inf), on_cpu.products(a, b, table, -torch.inf)),
        (on_gpu.gathered_mix(weights, b, table, transposed), on_cpu.mix(weights, b, table, transposed)),
    ]
    torch.testing.assert_close(*zip(*pairs, strict=True), rtol=1e-4, atol=1e-4)


@pytest.mark.slow
def test_without_a_compiler_the_passes_run_as_they_are_written(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(on_gpu, "_failures", [])
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    table = neighbours(Window((3, 3, 3)), (2, 3, 4), torch.device("cpu"))
    a, b = torch.randn(2, 2, len(table), 2, 8)
    with torch._inductor.config.patch({"cpp.cxx": (str(tmp_path / "absent"),)}):
        for _ in range(2):
            torch.testing.assert_close(on_gpu.products(a, b, table, 0.0), on_cpu.products(a, b, table, 0.0))
    assert capsys.readouterr().err.count("uncompiled") == 1
