"""A trial that one process cannot hold trains as the study's variants do, on Ray Train with DeepSpeed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from chordae.training.checkpointing import is_finished, load_curves
from chordae.training.distributed import finished_training, train_on_ray
from chordae.training.loop import DivergedError
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import delete_run, run_directory
from chordae.training.state import TrainingState


def train_on_workers(plan: TrainingPlan, run_folder: Path, pauses: Sequence[int]) -> Iterator[TrainingState]:
    """Yields for each epoch, though only the last has more than curves.

    The workers leave after each of the epochs in `pauses`, so a trial that is stopped there holds nothing.
    """
    place, yielded = run_directory(run_folder), 0
    try:
        for pause in (*(epoch for epoch in pauses if epoch < plan.settings.epochs), None):
            train_on_ray({run_folder: replace(plan, pause_after=pause)}, lambda epochs: None)
            last = finished_training(run_folder) if is_finished(place) else None
            curves = last.curves[:-1] if last else load_curves(place)
            for epochs in range(yielded + 1, len(curves) + 1):
                yield TrainingState({}, [], [], [], curves=curves[:epochs])
            yielded = len(curves)
            if last:
                yield last
                break
    except (GeneratorExit, DivergedError):  # after any other fault, the checkpoints let it resume
        delete_run(run_folder)
        raise
    delete_run(run_folder)
