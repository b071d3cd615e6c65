"""What each trial of a search is given, and so where it trains."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from chordae.pipeline import ModelParams
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae.training.state import TrainingState
from chordae.training.turns import takes_turns
from chordae_store import key_of

Trainer = Callable[[TrainingPlan], Iterator[TrainingState]]


@dataclass(frozen=True)
class TrialResources:
    threads: int = 1
    gpus: float | None = None
    models: Sequence[ModelParams] = ()  # whose files of weights it may read
    workers: int = 0  # of Ray Train. With none, it trains in its own process

    def fitted_to(self, plans: Iterable[TrainingPlan]) -> Self:
        """With workers, if any of the plans that it may be given needs them."""
        if not (plan := next(filter(_needs_workers, plans), None)):
            return self
        settings = plan.settings
        gpus = settings.gpus if self.gpus is None or settings.workers > 1 else self.gpus
        return replace(self, workers=settings.workers, gpus=gpus)

    def trainer(self, run_folder: Path, pauses: Sequence[int] = ()) -> Trainer:
        """For one trial. Any checkpoints go beside `run_folder`, under names that start with its own."""

        def train(plan: TrainingPlan) -> Iterator[TrainingState]:
            if not (self.workers and plan.method.needs_gradients):
                return train_in_process(plan)
            from chordae.training.search.on_workers import train_on_workers  # Ray Train is slow to import

            ensemble = key_of(seeds=[member.seed for member in plan.members])[:12]  # tells the outer fold
            plan = replace(plan, settings=plan.settings.model_copy(update={"gpus": self.gpus}))
            return train_on_workers(plan, run_folder.with_name(f"{run_folder.name}-{ensemble}"), pauses)

        return train


def _needs_workers(plan: TrainingPlan) -> bool:
    """On one worker, ZeRO saves memory only by offloading. Stacked members are small by their contract."""
    divided = plan.settings.workers > 1 or plan.settings.offload != "none"
    return takes_turns(plan) or (divided and plan.method.needs_gradients and not plan.method.stacks_members)
