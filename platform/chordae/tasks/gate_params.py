"""The parameters of the gate that all tasks share. Each task's `gate_params.py` adds its margins."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt

from chordae.core.params import Strict


class GateParams(Strict):
    """`GateSection` inherits from every task's subclass, so an overriding method must call `super()`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    approval: bool = False
    """Whether a version that passes, and the first that a study trains, waits for `chordae promote`."""
    reference: PositiveInt | None = None
    """A version that challengers must also match, so that losses cannot add up. Null: the first champion."""
    alpha: Annotated[float, Field(gt=0, le=0.2)] = 0.05
    """The chance, over all looks together, of passing a model that is just past a limit."""
    min_patients: Annotated[int, Field(ge=10)] = 30
    """With fewer gate patients, or fewer in any class, the gate is undecided and no look is spent."""
    since: date | None = None
    """Use only gate examinations from this date, in quotes, as after a change of population. Null: all."""
    by: tuple[str, ...] | None = None
    """Covariates that define subgroups. Null: `evaluate.by`. Masks also have view, phase and quality."""
    labels: tuple[str, ...] = ()
    """The labels that the requirements cover, or all if empty. Guards still cover any that is left out."""
    bootstrap: Annotated[int, Field(ge=200, le=100_000)] = 2000
    """The number of resamples of patients."""
    seed: NonNegativeInt = 0
    """The seed of those resamples."""

    def conflicts(self, sensitivity: float) -> Iterator[str]:
        """Each as "key: cause". `sensitivity` is that of the `decision` section."""
        yield from ()

    def implied(self, sensitivity: float) -> dict[str, float]:
        """Limits that follow from `sensitivity`. A version is judged again when one changes."""
        return {}
