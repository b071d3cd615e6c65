"""Fitting without gradients: in place of training, or after it. `Method.adapt` does so before it."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from chordae.model.method import Examinations, Method


@runtime_checkable
class MaySkipTraining(Protocol):
    needs_gradients: bool  # False where `adapt` fits the whole model


@runtime_checkable
class FitsAfterTraining(Protocol):
    def conclude(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        """Fit to one member's training cases whatever depends on its trained weights."""


def needs_gradients(method: Method) -> bool:
    return not isinstance(method, MaySkipTraining) or method.needs_gradients
