"""A worker whose batch has no positive case."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from chordae.model.recipe import Training
from chordae.training.engine import LocalEngine
from support.echo import untrained
from support.zero_worker import EXAMINATIONS, two_steps

pytestmark = pytest.mark.slow


def test_it_adds_nothing_to_the_subtype_loss():
    normals, losses = np.array([[0, 1]]), []
    for subtype_weight in (0.0, 2.0):
        method, network = untrained(EXAMINATIONS, subtype_weight=subtype_weight)
        losses.append(network(method.inputs(EXAMINATIONS)(normals)).loss)
        losses[-1].sum().backward()
        assert not network.members[0].heads.W_s.weight.grad.any()
    assert torch.equal(*losses)


def test_it_trains_under_each_stage_of_zero_as_one_process_does(tmp_path):
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "support.zero_worker", str(rank), tmp_path],
            cwd=Path(__file__).parents[2],
            env=os.environ
            | {"RANK": str(rank), "LOCAL_RANK": "0", "WORLD_SIZE": "2", "DS_ACCELERATOR": "cpu"}
            | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        )
        for rank in range(2)
    ]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    method, network = untrained(EXAMINATIONS)
    engine = LocalEngine(network, Training(batch_size=4))
    expected = two_steps(engine, method.inputs(EXAMINATIONS), np.arange(4))
    assert (expected[0] - expected[1]).abs().min() > 0.01
    for stage in (1, 2, 3):
        (first, weights), (second, _) = (torch.load(tmp_path / f"{stage}-{rank}.pt") for rank in range(2))
        torch.testing.assert_close(torch.cat([first, second], dim=1), expected, atol=1e-3, rtol=0)
        head = "members.0.heads.W_s.weight"
        torch.testing.assert_close(weights[head], engine.weights()[head], atol=1e-4, rtol=0)
