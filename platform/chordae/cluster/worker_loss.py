"""Carries on after a worker has died."""

from collections.abc import Callable
from typing import TypeVar

from chordae.core.console import say
from chordae.core.errors import ClusterError

Result = TypeVar("Result")

_FRUITLESS_ATTEMPTS = 3


class WorkerLostError(ClusterError):
    pass


def resume_after_worker_loss(work: Callable[[], Result], kept: Callable[[], object]) -> Result:
    """`work` resumes from what `kept` describes. It is tried again for as long as that advances."""
    fruitless = 0
    while True:
        before = kept()
        try:
            return work()
        except WorkerLostError:
            fruitless = 1 if kept() != before else fruitless + 1
            if fruitless == _FRUITLESS_ATTEMPTS:
                raise
            say("  A worker failed. Resuming from what was kept.")
