"""Divides the scoring of stored examinations among a cluster's nodes. On one machine it stays whole."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from chordae.core.shared_storage import on_cluster
from chordae.model.method import Examinations

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_SHARDS = 32


def shards_of(examinations: Examinations, batch: int) -> list[Examinations]:
    """Whole batches, so that every case has the same neighbours, and rounding, as on one machine."""
    if not on_cluster() or len(examinations) <= batch:
        return [examinations]
    cohort, size = examinations.cohort, batch * math.ceil(len(examinations) / batch / _MOST_SHARDS)
    number = cohort.examinations.index.to_series() // size
    return [replace(examinations, cohort=cohort.where(number == each)) for each in number.unique()]


def map_tasks(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    if not on_cluster():
        return list(map(function, tasks))
    from chordae.cluster.pool import map_in_order

    return map_in_order(function, tasks, lambda task: task)
