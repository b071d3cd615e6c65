"""The gate's limits for numbers. Each cut-off also has those of a binary label."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from chordae.tasks.binary.gate_params import BinaryGateParams


class NumberGateParams(BinaryGateParams):
    mae_margin: PositiveFloat = 0.1
    """The MAE must be shown to be less than this share above the champion's and the reference's."""
    mae_margin_in_units: dict[str, PositiveFloat] = Field(default_factory=dict)
    """By label, a margin in the label's own unit, such as `{age: 0.5}`. It replaces `mae_margin` there."""
    coverage_floor: Annotated[float, Field(gt=0, le=0.88)] = 0.8
    """The share of true values that lie within the 90% prediction intervals must be shown to exceed this."""
