"""The prevalences that a model learnt from, by which `chordae transport` corrects it at a new site."""

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:  # it brings SciPy's statistics, which cost each worker a second
    from chordae.evaluation.recalibration import Prior


@runtime_checkable
class HasPriors(Protocol):
    def priors(self, network: Any) -> "dict[str, Prior]":
        """By label, the prevalence in training and the one that its class weights made it seem."""
