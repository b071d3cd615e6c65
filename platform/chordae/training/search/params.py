"""The `search` section of a study's parameters."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from chordae.core.params import Gpus, Strict, added


class Search(Strict):
    trials: PositiveInt = 8
    """How many settings Optuna tries. In cross-validation it draws them at random, and ASHA stops none."""
    min_epochs: PositiveInt = 5
    """The epochs that every trial gets before ASHA may stop it."""
    reduction: Annotated[int, Field(ge=2)] = 3
    """ASHA keeps one trial in so many after `min_epochs`, and again at each multiple by this factor."""
    in_order: bool = added(False)
    """Try the combinations of the `choose` lists in their order, before drawing any, and stop no trial."""
    parallel: PositiveInt = 1
    """Trials at once. Above 1, their timing decides which are stopped, and the search is not repeatable."""
    gpus: Gpus | None = None
    """GPUs for each trial or cell of the grid, such as 0.25. Null is 1 where there are any."""
    seed: NonNegativeInt = 0
    """The seed of Optuna's sampler."""
    grid: tuple[str, ...] = ()
    """The `model` choices to cross in full."""
