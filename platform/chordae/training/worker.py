"""What each worker of Ray Train does with one plan."""

import gc

import torch
from torch import distributed

from chordae.cluster.task_files import TaskFiles
from chordae.core.device import check_device
from chordae.core.resources import usable_threads
from chordae.training import checkpointing
from chordae.training.lean_import import import_deepspeed
from chordae.training.loop import train
from chordae.training.plan import TrainingPlan
from chordae.training.turns import joined, takes_turns, turn_of
from chordae_store import Directory


def train_plan(plan: TrainingPlan, place: Directory, weights: TaskFiles) -> None:
    """Resumes the work in `place`, and leaves its result there."""
    check_device()
    torch.set_num_threads(usable_threads(plan.settings.threads))
    with weights.as_working_folder():
        in_turn = takes_turns(plan)
    turns = [checkpointing.turn_directory(place, member) for member in range(len(plan.members) * in_turn)]
    for own, directory in [(turn_of(plan, at), turn) for at, turn in enumerate(turns)] or [(plan, place)]:
        if _has_work(own, directory):
            _train(own, directory, weights)
            gc.collect()  # an engine has cycles, and the next network needs its memory
    if distributed.get_rank() == 0 and (in_turn or plan.pause_after):
        state = joined(plan, [*map(checkpointing.load_latest, turns)]) if in_turn else None
        checkpointing.save_curves(place, state or checkpointing.load_latest(place))
        if state and state.finished:
            checkpointing.save_finished(place, state)


def _has_work(plan: TrainingPlan, place: Directory) -> bool:
    """The first worker decides, since it alone knows when its own writing is done."""
    paused = plan.pause_after and (checkpointing.latest_epoch(place) or 0) >= plan.pause_after
    answer = [not (paused or checkpointing.is_finished(place))]
    distributed.broadcast_object_list(answer, 0)
    return answer[0]


def _train(plan: TrainingPlan, place: Directory, weights: TaskFiles) -> None:
    import_deepspeed()  # late, since it picks its accelerator then
    from chordae.training.deepspeed_engine import DeepSpeedEngine

    with weights.as_working_folder():
        network, inputs = plan.start()
    engine = DeepSpeedEngine(network, plan.settings)
    for state in train(plan, inputs, engine, checkpointing.restore_checkpoint(place, engine)):
        if not state.finished:
            checkpointing.save_checkpoint(place, engine, state)
        elif engine.rank == 0:
            checkpointing.save_finished(place, state)
        if len(state.curves) == plan.pause_after:
            break
    engine.deepspeed.destroy()
