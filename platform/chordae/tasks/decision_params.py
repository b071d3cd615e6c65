"""The `decision` section of a study's parameters: how scores become calls."""

from chordae.core.params import Share, Strict


class Decision(Strict):
    sensitivity: Share = 0.9
    """The sensitivity that each binary label's threshold is set to reach on new patients, on average."""
