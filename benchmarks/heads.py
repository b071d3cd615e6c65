"""The head sweep: all folds and seeds as one module, against the same heads trained one after another.

Every way does the same work on one core: the same batches, AdamW steps and scoring after each epoch.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional as F

from chordae.cluster.session import REUSE_MEMORY
from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe, Training
from chordae.tasks.data import Data
from chordae.training.in_process import train_in_process
from chordae.training.members import epoch_batches
from chordae.training.plan import TrainingPlan
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_pipelines.lung_mil.params import LungParams
from shared.versions import earlier_version

WIDTH, HIDDEN, FOLDS, SEEDS, BATCH = 512, 64, 5, (0, 1, 2, 3, 4), 16
# Development patients, recordings a patient, sites and epochs.
COHORTS = {"the size of COVID-BLUES": (50, 6, 6, 20), "the size of the paper's": (400, 28, 14, 2)}

TARGET = 3.5


class PlainHead(nn.Module):
    def __init__(self, sites):
        super().__init__()
        self.site = nn.Embedding(sites, WIDTH)
        self.attention = nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1, bias=False))
        self.classifier = nn.Linear(WIDTH, 1)

    def forward(self, features, sites, mask=None):
        h = features + self.site(sites)
        scores = self.attention(h)
        if mask is not None:
            scores = scores.masked_fill(~mask[..., None], -torch.inf)
        return self.classifier((scores.softmax(dim=-2) * h).sum(dim=-2)).squeeze(-1)


def make_problem(patients, recordings, sites, epochs):
    rng = np.random.default_rng(0)
    ids = [f"P{index}" for index in range(patients)]
    table = pd.DataFrame({"patient_id": ids, "exam_id": ids, "fold": np.arange(patients) % FOLDS})
    table["sick"] = (np.arange(patients) // FOLDS % 2).astype(float)
    owners = np.repeat(ids, rng.integers(recordings * 2 // 3, recordings + 1, patients))
    rows = pd.DataFrame(
        {"exam_id": owners, "view": [f"S{site}" for site in rng.integers(sites, size=len(owners))]}
    )
    rows["sha256"] = rows.index.astype(str)
    arrays = {key: rng.normal(size=(1, WIDTH)).astype(np.float32) for key in rows["sha256"]}
    recipe = Recipe(
        LungParams(hidden=HIDDEN), Training(epochs=epochs, batch_size=BATCH, seeds=SEEDS, schedule="constant")
    )
    return TrainingPlan.of(
        LungMethod, recipe, Examinations(Cohort(table, rows), arrays, Data(labels=["sick"]))
    )


def together(problem):
    *_, last = train_in_process(problem)
    return last


def held_out_scores():
    return torch.cat([each for shape in COHORTS.values() for each in together(make_problem(*shape)).scores])


def change_in_scores():
    with earlier_version() as earlier, tempfile.NamedTemporaryFile() as file:
        saving = f"import heads, torch; torch.save(heads.held_out_scores(), {file.name!r})"
        earlier.python("-c", saving, cwd=Path(__file__).parent)
        return earlier.name, (held_out_scores() - torch.load(file.name)).abs().max()


def one_at_a_time(problem, by_patient):
    everyone = problem.method.inputs(problem.development)(np.arange(len(problem.truth))[None])
    raw, mask, labels = everyone["features"][0], everyone["mask"][0], everyone["labels"][0, :, 0]
    sites, counts = everyone["sites"][0].argmax(dim=-1), mask.sum(dim=1).tolist()
    for member in problem.members:
        deviation, mean = torch.std_mean(raw[member.training][mask[member.training]], dim=0)
        features, head = (raw - mean) / deviation, PlainHead(everyone["sites"].shape[-1])
        optimiser = torch.optim.AdamW(head.parameters(), fused=True)

        def losses(cases, features=features, head=head):
            if not by_patient:
                logits = head(features[cases], sites[cases], mask[cases])
                yield F.binary_cross_entropy_with_logits(logits, labels[cases])
                return
            for case in cases.tolist():
                logit = head(features[case, : counts[case]], sites[case, : counts[case]])
                yield F.binary_cross_entropy_with_logits(logit, labels[case]) / len(cases)

        for epoch in range(problem.settings.epochs):
            for cases in epoch_batches([member], epoch, BATCH)[0][:, 0]:
                for loss in losses(cases):
                    loss.backward()
                optimiser.step()
                optimiser.zero_grad()
            with torch.no_grad():
                list(losses(member.reported))


def seconds(function, *arguments):
    """The better of two runs, so that the first call's start-up does not count."""
    times = []
    for _ in range(2):
        started = time.process_time()
        function(*arguments)
        times.append(time.process_time() - started)
    return min(times)


if __name__ == "__main__":
    # Every way gets the allocator's settings that Ray's workers have.
    if not os.environ.items() >= REUSE_MEMORY.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | REUSE_MEMORY)
    torch.set_num_threads(1)
    print(f"{FOLDS * len(SEEDS)} heads on {WIDTH} features, in batches of {BATCH}; CPU seconds")
    for name, shape in COHORTS.items():
        problem = make_problem(*shape)
        ours = seconds(together, problem)
        print(f"A cohort {name}: {shape[0]} patients with up to {shape[1]} recordings, {shape[3]} epochs")
        print(f"  {'all heads together':<34}{ours:6.2f}")
        for way, by_patient in (("one head at a time", False), ("one head and one patient at a time", True)):
            theirs = seconds(one_at_a_time, problem, by_patient)
            target = "" if by_patient else f" (target {TARGET})"
            print(f"  {way:<34}{theirs:6.2f}   together is {theirs / ours:.1f} times as fast{target}")
    print("The largest change in a held-out score since {}: {:.0e}".format(*change_in_scores()))
