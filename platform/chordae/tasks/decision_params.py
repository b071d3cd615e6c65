"""The `decision` section of a study's parameters: how scores become calls."""

from pydantic import Field

from chordae.core.params import Share, Strict


class Decision(Strict):
    sensitivity: Share = 0.9
    """The sensitivity that each binary label's threshold is set to reach on new patients, on average."""
    cut_offs: tuple[str, ...] = Field((), exclude_if=lambda cut_offs: not cut_offs)
    """Clinical cut-offs of numbers, such as `ef<50` or `age>=65`. Each is evaluated as a binary label, and
    the model calls it wherever the estimate passes it. A change trains nothing again."""
