"""Pictures of what a model saw."""

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from chordae.model.method import Examinations, Pictures


@runtime_checkable
class Illustrates(Protocol):
    def illustrate(self, network: Any, examinations: Examinations, folder: Path, caption: str) -> None:
        """Write pictures that explain each examination's score, with `caption` on every one."""


@runtime_checkable
class DrawsExamples(Protocol):
    def draw_examples(
        self, network: Any, examinations: Examinations, predictions: pd.DataFrame, pictures: Pictures
    ) -> None:
        """Write pictures of a study's most telling test cases."""
