from chordae.tasks.gate_params import GateParams


class ToyGateParams(GateParams):
    guess_margin: float = 3.0
    """The mean absolute error must be shown to be less than this far above the champion's."""
