"""Two DeepSpeed workers without Ray: this file is also the program of each."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
import torch
from torch import nn

from chordae.model.method import Output
from chordae.model.recipe import Training
from chordae.training import checkpointing
from chordae.training.lean_import import import_deepspeed
from chordae.training.loop import train
from chordae.training.state import TrainingState
from chordae_store import directory_at
from support.bags import trained
from support.recipe import mixed_problem


class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 1))

    def forward(self, batch):
        scores = self.layers(batch["x"])
        return Output(scores, scores**2)


def epoch(engine, seed):
    """Each worker learns from cases of its own, and then all score the same ones."""
    cases = torch.randn(3, 6, 4, generator=torch.Generator().manual_seed(seed))
    engine.network.train()
    engine.learn(engine.forward({"x": cases[engine.rank]}).loss.mean())
    engine.network.eval()
    with torch.no_grad():
        return engine.forward({"x": cases[2]}).scores


def check_recipe(engine_class, place, **train_as):
    """Clipping and averaging give what one process gets, and resume exactly with batch statistics too."""

    def run(plan, resume=False):
        network, inputs = plan.start()
        engine = engine_class(network, plan.settings)
        resumed = checkpointing.restore_checkpoint(place, engine) if resume else None
        for state in train(plan, inputs, engine, resumed):
            if len(state.curves) == 1:
                checkpointing.save_checkpoint(place, engine, state)
        return state

    shared = {"epochs": 2, "fold_models": 2, "batch_size": 16, "accumulation": 2, "learning_rate": 0.05}
    ours, alone = run(mixed_problem(workers=2, **shared | train_as)), trained(mixed_problem(**shared))
    torch.testing.assert_close((ours.weights, ours.scores), (alone.weights, alone.scores), atol=1e-5, rtol=0)
    plan = mixed_problem(nn.BatchNorm1d, workers=2, **shared | train_as)
    undisturbed, resumed = run(plan), run(plan, resume=True)
    torch.testing.assert_close(resumed.weights, undisturbed.weights, atol=0, rtol=0)
    assert resumed.curves == undisturbed.curves


def main(rank, folder):
    import_deepspeed()
    from chordae.training.deepspeed_engine import DeepSpeedEngine

    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", (folder / "group").as_uri(), rank=rank, world_size=2)
    for stage, more in enumerate([{}, {"precision": "bf16"}, {"offload": "optimiser"}, {"offload": "all"}]):
        settings, place = (
            Training(batch_size=12, workers=2, zero_stage=stage, **more),
            directory_at(f"{folder}/{stage}"),
        )
        first = DeepSpeedEngine(Normalised(), settings)
        for done in (1, 2):
            epoch(first, done)
            checkpointing.save_checkpoint(place, first, TrainingState({}, [], [], [], curves=[{}] * done))
        undisturbed = epoch(first, 3)
        second = DeepSpeedEngine(Normalised(), settings)
        assert len(checkpointing.restore_checkpoint(place, second).curves) == 2
        scores = first.gather(undisturbed) + second.gather(epoch(second, 3))
        assert all(torch.equal(own, undisturbed) for own in scores), stage
        assert {name.partition("/")[0] for name in place.listing()} == {"epoch-2", "latest.json"}
    for stage, offload in [*product(range(4), ["none"]), (2, "optimiser"), (3, "all")]:
        place = directory_at(f"{folder}/recipe-{stage}-{offload}")
        check_recipe(DeepSpeedEngine, place, zero_stage=stage, offload=offload)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()  # or gloo's threads can abort the process as it exits


@pytest.mark.slow
def test_every_stage_of_zero_follows_the_recipe_and_resumes_exactly(tmp_path):
    settings = {"LOCAL_RANK": "0", "WORLD_SIZE": "2", "DS_ACCELERATOR": "cpu"}
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "training.test_checkpointing", tmp_path],
            cwd=Path(__file__).parents[1],
            env=os.environ | settings | {"RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


if __name__ == "__main__":
    main(int(os.environ["RANK"]), Path(sys.argv[1]))
