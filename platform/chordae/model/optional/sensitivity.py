"""A model's own sensitivity analyses, which `chordae transport` reports."""

from typing import Protocol, runtime_checkable

from chordae.model.method import Method


@runtime_checkable
class HasVariations(Protocol):
    def variations(self) -> dict[str, Method]:
        """Other ways to feed the network from the same arrays, by description."""
