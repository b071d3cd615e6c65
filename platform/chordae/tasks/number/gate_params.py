"""The gate's margins for numbers."""

from chordae.tasks.gate_params import GateParams


class NumberGateParams(GateParams):
    mae_margin: float = 0.1
    """How far the mean absolute error may lie above the champion's, in standard deviations of the label."""
