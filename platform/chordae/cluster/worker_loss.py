"""Carries on after a worker has died."""

from collections.abc import Callable
from typing import TypeVar

from chordae.core.console import say
from chordae.core.errors import ClusterError

Result = TypeVar("Result")

_ATTEMPTS_WITHOUT_PROGRESS = 3


class WorkerLostError(ClusterError):
    pass


def resume_after_worker_loss(work: Callable[[], Result], progress: Callable[[], object]) -> Result:
    """`work` resumes from what `progress` describes. It is tried again for as long as that advances."""
    stalled = 0
    while True:
        before = progress()
        try:
            return work()
        except WorkerLostError:
            stalled = 1 if progress() != before else stalled + 1
            if stalled == _ATTEMPTS_WITHOUT_PROGRESS:
                raise
            say("  A worker failed. Resuming from what was kept.")
