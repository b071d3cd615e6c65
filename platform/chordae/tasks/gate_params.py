"""The `gate` section: what a challenger must show before it replaces the champion."""

from datetime import date
from typing import Annotated

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from chordae.core.params import Share, Strict

_USUAL_ROOM = 0.1
LEAST_ROOM = 0.02  # between the sensitivity that sets a threshold and the floor that it must clear


class GateParams(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    approval: bool = False  # whether a version that passes waits for `chordae promote`
    reference: PositiveInt | None = None  # None: the first champion
    alpha: Annotated[float, Field(gt=0, le=0.2)] = 0.05  # one-sided, over all looks together
    min_patients: Annotated[int, Field(ge=10)] = 30  # of each class
    since: date | None = None
    by: tuple[str, ...] | None = None  # None: evaluate.by
    labels: tuple[str, ...] = ()  # none: all that the model predicts
    auroc_margin: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    calibration_error: PositiveFloat = 0.3  # as a share of the rarer class
    sensitivity_floor: Share | None = None
    call_margin: Share = 0.1  # of sensitivity and specificity at the threshold
    dice_margin: Share = 0.03
    hd95_margin: PositiveFloat = 1.0
    hd95_cap: PositiveFloat = 30.0
    bootstrap: Annotated[int, Field(ge=200, le=100_000)] = 2000
    seed: NonNegativeInt = 0

    def floor(self, sensitivity: float) -> float:
        """A threshold that was set to give just the floor would fall short of it half the time."""
        return self.sensitivity_floor or round(max(sensitivity - _USUAL_ROOM, 0), 6)
