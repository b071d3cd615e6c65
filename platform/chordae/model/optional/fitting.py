"""Fitting without gradients, after training. `Method.adapt` does so before it."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from chordae.model.method import Examinations


@runtime_checkable
class FitsAfterTraining(Protocol):
    def conclude(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        """Fit to one member's training cases whatever depends on its trained weights."""
