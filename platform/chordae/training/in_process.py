"""The loop, launched in this process."""

from collections.abc import Iterator

import torch

from chordae.training.engine import LocalEngine, copy_of_state
from chordae.training.loop import assess, development_figures, train
from chordae.training.plan import Problem
from chordae.training.state import Progress


def train_in_process(problem: Problem) -> Iterator[Progress]:
    threads = torch.get_num_threads()
    torch.set_num_threads(problem.settings.threads)
    try:
        yield from _epochs(problem)
    finally:
        torch.set_num_threads(threads)  # later stages may share this process


def _epochs(problem: Problem) -> Iterator[Progress]:
    network, inputs = problem.start()
    engine = LocalEngine(network, problem.settings)
    if problem.method.needs_gradients:
        yield from train(problem, inputs, engine)
        return
    reported = [member.reported for member in problem.members]
    scores = [output.probability for output in assess(engine, inputs, reported, problem.settings.batch_size)]
    curves = [{"epoch": problem.settings.epochs, **development_figures(problem, scores)}]
    yield Progress(copy_of_state(network), scores, [], [], curves=curves, finished=True)
