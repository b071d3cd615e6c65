"""One of two DeepSpeed workers, which takes a step of echo-hmil under each stage of ZeRO.

Usage: python -m support.zero_worker RANK FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch

from chordae.model.recipe import Training
from chordae.training.lean_import import import_deepspeed
from support.echo import noise_cohort, untrained

# The first worker has no positive case, and fewer clips than the second has chunks.
EXAMINATIONS = noise_cohort([1, 1, 5, 4], diagnoses=[0, 0, 1, 3])
MODEL = {"clips_at_once": 2, "checkpointing": True}


def two_steps(engine, inputs, cases):
    """Each case's loss in two steps: the second shows what the first did to the weights."""
    engine.network.train()
    losses = []
    for _ in range(2):
        loss = engine.forward(inputs(cases[None], cases[None])).loss
        engine.learn(loss.mean())
        losses.append(loss.detach()[0])
    return torch.stack(losses)


def main(rank, folder):
    import_deepspeed()
    from chordae.training.deepspeed_engine import DeepSpeedEngine

    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", (folder / "group").as_uri(), rank=rank, world_size=2)
    for stage in (1, 2, 3):
        method, network = untrained(EXAMINATIONS, **MODEL)
        engine = DeepSpeedEngine(network, Training(batch_size=4, workers=2, zero_stage=stage))
        losses = two_steps(engine, method.inputs(EXAMINATIONS), np.arange(2) + 2 * rank)
        torch.save((losses, engine.weights()), folder / f"{stage}-{rank}.pt")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()  # or gloo's threads can abort the process as it exits


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
