"""The gate's limits for grades."""

from chordae.tasks.binary.gate_params import BinaryGateParams


class GradesGateParams(BinaryGateParams):
    pass
