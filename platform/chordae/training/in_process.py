"""The loop, launched in this process."""

from collections.abc import Iterator

from chordae.core.resources import usable_threads
from chordae.core.torch_threads import torch_threads
from chordae.training.engine import LocalEngine, copy_of_state
from chordae.training.loop import predict_members, train
from chordae.training.plan import TrainingPlan
from chordae.training.state import TrainingState


def train_in_process(plan: TrainingPlan) -> Iterator[TrainingState]:
    with torch_threads(usable_threads(plan.settings.threads)):
        yield from _epochs(plan)


def _epochs(plan: TrainingPlan) -> Iterator[TrainingState]:
    network, inputs = plan.start()
    engine = LocalEngine(network, plan.settings)
    if plan.method.needs_gradients:
        yield from train(plan, inputs, engine)
        return
    reported = [member.reported for member in plan.members]
    scores = [output.scores for output in predict_members(engine, inputs, reported, plan.settings.batch_size)]
    curves = [{"epoch": plan.settings.epochs, **plan.figures(scores)}]
    yield TrainingState(copy_of_state(network), scores, [], [], curves=curves, finished=True)
