"""What every peer shares: its arguments, and a schedule that ends when its time does.

A peer is run as `python PEER.py CASES OUT MINUTES`. CASES has `path`, `split` and, outside the test split,
the labels. A peer learns from every development patient, and its minutes include reading and predicting.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import torch
from torch import Tensor, nn

CASES, OUT, MINUTES = pd.read_csv(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3])
TRAINING, TEST = CASES[CASES["split"] != "test"], CASES[CASES["split"] == "test"]
torch.manual_seed(0)
np.random.seed(0)


def progress(to_predict: float) -> Iterator[float]:
    """For each step, the share of the training time that has passed. It keeps `to_predict` seconds back."""
    start, end = time.time(), psutil.Process().create_time() + 60 * MINUTES - to_predict
    steps = 0
    while (now := time.time()) < end:
        yield (now - start) / (end - start)
        steps += 1
    print(f"{steps} steps")


def fit(network: nn.Module, loss_of: Callable[[Tensor], Tensor], rate: float, batch: int) -> None:
    """AdamW, with a short warm-up and a cosine schedule. `loss_of` takes positions in TRAINING."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, fused=True)
    for done, cases in zip(progress(to_predict=15), _batches(batch), strict=False):
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.05, (1 + np.cos(np.pi * done)) / 2)
        with precision():
            loss = loss_of(cases)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    network.eval()


def precision() -> torch.autocast:
    """bf16 where the processor has it, as chordae chooses."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def _batches(size: int) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(len(TRAINING))[: len(TRAINING) // size * size].split(size)
