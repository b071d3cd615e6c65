"""Drift of a number."""

from chordae.tasks.drift import Drift


class NumberDrift(Drift):
    pass
