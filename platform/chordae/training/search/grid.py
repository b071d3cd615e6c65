"""The grid: each cell is one trial, whose folds and seeds train together.

A finished cell goes into the store at once, so an interrupted or extended grid trains only what is missing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ray import tune

from chordae.cluster.worker_loss import resume_after_worker_loss
from chordae.training.plan import TrainingPlan
from chordae.training.search.resources import TrialResources
from chordae.training.search.space import Settings
from chordae.training.search.tuning import Report, report, run_trials
from chordae_store import Store


def fill_grid(
    plan_for: Callable[[Settings], TrainingPlan],
    cells: dict[str, Settings],
    store: Store,
    resources: TrialResources,
    checkpoints: Path,
) -> int:
    """Store each cell's out-of-fold scores under its key. Returns how many cells had to be trained."""
    missing = [key for key in cells if not store.intact(key)]
    count = len(missing)

    def trainable(config: dict[str, Any]) -> None:
        plan = plan_for(cells[config["key"]])
        *_, last = resources.trainer(checkpoints / config["key"])(plan)
        report({"scores": plan.out_of_fold(last.scores).tolist()})

    def keep(config: dict[str, Any], reports: list[Report]) -> None:
        store.put(config["key"], np.array(reports[0]["scores"]), {"kind": "grid cell"})
        missing.remove(config["key"])

    def train_missing() -> None:
        space, config = {"key": tune.grid_search(missing.copy())}, tune.TuneConfig(reuse_actors=True)
        run_trials("Training the grid", trainable, space, config, len(missing), resources, keep)

    if missing:
        resume_after_worker_loss(train_missing, missing.__len__)
    return count
