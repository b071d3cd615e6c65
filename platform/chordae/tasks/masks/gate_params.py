"""The gate's limits for masks."""

from collections.abc import Iterator

from pydantic import PositiveFloat

from chordae.core.params import Share
from chordae.tasks.gate_params import GateParams


class MasksGateParams(GateParams):
    dice_margin: Share = 0.03
    """The mean Dice must be shown to be less than this far below the champion's and the reference's."""
    hd95_margin: PositiveFloat = 1.0
    """The mean HD95 must be shown to be less than this far above theirs: in mm, or else in pixels."""
    hd95_cap: PositiveFloat = 30.0
    """A longer HD95, as of an empty mask, counts as this.

    If more than 20% of the champion's or the reference's frames reach it, the verdict is `undecided`.
    """

    def conflicts(self, sensitivity: float) -> Iterator[str]:
        yield from super().conflicts(sensitivity)
        if self.hd95_margin >= self.hd95_cap:
            yield "hd95_margin: it must be less than hd95_cap."
