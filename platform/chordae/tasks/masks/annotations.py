"""A recording's labelled frames. They travel in the cohort's table as text, so only `ingest` reads masks."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from chordae.tasks.masks.params import MASK

ED, ES, BETWEEN = "ED", "ES", "between"
CAVITY = "cavity"


@dataclass(frozen=True)
class Annotation:
    shape: tuple[int, int]
    edges: dict[int, list[int]]  # by frame: where the masks, read row by row and in turn, go on or off
    phases: dict[int, str]
    structures: int = 1

    @classmethod
    def parse(cls, text: str) -> "Annotation":
        shape, edges, phases, *structures = json.loads(text)
        return cls(tuple(shape), dict(edges), dict(phases), *structures)

    def text(self) -> str:
        fields = [self.shape, sorted(self.edges.items()), sorted(self.phases.items()), self.structures]
        return json.dumps(fields if self.structures > 1 else fields[:-1], separators=(",", ":"))

    def masks(self, frame: int) -> np.ndarray:
        """Bool (structures, height, width), in the order of `Masks.values`."""
        runs = np.diff([0, *self.edges[frame], self.structures * self.shape[0] * self.shape[1]])
        return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(-1, *self.shape)

    def mask(self, frame: int) -> np.ndarray:
        """Bool (height, width): all of its structures together."""
        return np.logical_or.reduce(self.masks(frame))

    def labels(self, frame: int) -> np.ndarray:
        return label_map(self.masks(frame))


def label_map(masks: np.ndarray) -> np.ndarray:
    """Uint8 (height, width): 0 for the background, and then each of the `masks` in turn."""
    return (masks * np.arange(1, len(masks) + 1, dtype=np.uint8)[:, None, None]).max(axis=0)


def run_length_boundaries(mask: np.ndarray) -> list[int]:
    return np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False)).tolist()


def phases_by_area(areas: Mapping[int, int]) -> dict[int, str]:
    """Where every frame has a mask and none is named, the largest cavity is ED, and the smallest ES."""
    frames = [frame for frame in sorted(areas) if areas[frame]] or [0]
    largest, smallest = max(frames, key=areas.__getitem__), min(frames, key=areas.__getitem__)
    return {} if largest == smallest else {largest: ED, smallest: ES}


def cavity_among(structures: Iterable[str]) -> int | None:
    """The position of the ventricle's cavity, which a lone structure without a name is taken for."""
    names = [name.casefold() for name in structures]
    return 0 if names == [MASK] else names.index(CAVITY) if CAVITY in names else None
