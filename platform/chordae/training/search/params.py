"""The `search` section of a study's parameters."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from chordae.core.params import Gpus, Strict


class Search(Strict):
    trials: PositiveInt = 8
    min_epochs: PositiveInt = 5
    reduction: Annotated[int, Field(ge=2)] = 3
    parallel: PositiveInt = 1
    gpus: Gpus | None = None  # for each trial, such as 0.25. None: one, where the cluster has any
    seed: NonNegativeInt = 0
    grid: tuple[str, ...] = ()
