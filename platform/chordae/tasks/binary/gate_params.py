"""The gate's limits for binary labels, and for each class against the rest."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PositiveFloat

from chordae.core.params import Share
from chordae.tasks.gate_params import GateParams

# Between the sensitivity that sets a threshold and the floor that it must clear.
_USUAL_GAP, _LEAST_GAP = 0.1, 0.02


class BinaryGateParams(GateParams):
    auroc_margin: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    """The AUROC must be shown to be less than this far below the champion's and the reference's."""
    calibration_error: PositiveFloat = 0.3
    """The most by which predicted events may differ from observed ones, as a share of the rarer class."""
    sensitivity_floor: Share | None = None
    """Sensitivity must be shown to exceed this. Null: 0.1 below `decision.sensitivity`.

    That sets the threshold and must be at least 0.02 higher: a threshold set at the floor would miss it half
    the time.
    """
    call_margin: Share = 0.1
    """A version is refused if its sensitivity or specificity is significantly more than this much worse."""

    def floor(self, sensitivity: float) -> float:
        return self.sensitivity_floor or round(max(sensitivity - _USUAL_GAP, 0), 6)

    def conflicts(self, sensitivity: float) -> Iterator[str]:
        yield from super().conflicts(sensitivity)
        if (floor := self.sensitivity_floor) and round(sensitivity - floor, 6) < _LEAST_GAP:
            yield (
                f"sensitivity_floor: a threshold that is set for a sensitivity of {sensitivity:g} cannot be "
                f"shown to clear {floor:g}. Keep decision.sensitivity {_LEAST_GAP} or more above it."
            )

    def implied(self, sensitivity: float) -> dict[str, float]:
        return super().implied(sensitivity) | {"floor": self.floor(sensitivity)}
