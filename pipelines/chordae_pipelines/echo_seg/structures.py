"""A model's structures, and which of them are chambers of the heart. Only their names can tell."""

from dataclasses import dataclass

import numpy as np

from chordae.tasks.masks.annotations import cavity_among
from chordae.tasks.masks.params import Masks


@dataclass(frozen=True)
class Structures:
    """A label map has 0 for the background, and then each structure in turn."""

    params: Masks

    @property
    def names(self) -> list[str]:
        """Without the unions."""
        return list(self.params.values)

    @property
    def are_named(self) -> bool:
        return bool(self.params.structures)

    @property
    def cavity(self) -> str | None:
        at = cavity_among(self.names)
        return None if at is None else self.names[at]

    @property
    def atrium(self) -> str | None:
        """Only beside a cavity, which gives its axis and the end of systole."""
        return next((name for name in self.names if name.casefold() == "atrium" and self.cavity), None)

    @property
    def leading(self) -> str:
        return self.cavity or self.names[0]

    @property
    def file_values(self) -> np.ndarray:
        """Uint8: what a mask's file holds for each value of a label map."""
        return np.array([0, *(self.params.structures.values() or [1])], np.uint8)

    def mask(self, labels: np.ndarray, name: str) -> np.ndarray:
        """Of a structure or a union."""
        return np.any([labels == part + 1 for part in self.params.parts[name]], axis=0)


LONE = Structures(Masks())
