"""The gate's limits for grades. Each cut also has those of a binary label."""

from chordae.core.params import Share
from chordae.tasks.binary.gate_params import BinaryGateParams


class GradesGateParams(BinaryGateParams):
    kappa_margin: Share = 0.1
    """The quadratic kappa must be shown to be less than this far below the champion's and the reference's."""
