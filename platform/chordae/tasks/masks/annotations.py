"""A recording's labelled frames. They travel in the cohort's table as text, so only `ingest` reads masks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

ED, ES, BETWEEN = "ED", "ES", "between"


@dataclass(frozen=True)
class Annotation:
    shape: tuple[int, int]
    edges: dict[int, list[int]]  # by frame: where the mask, read row by row, turns on or off
    phases: dict[int, str]

    @classmethod
    def parse(cls, text: str) -> "Annotation":
        shape, edges, phases = json.loads(text)
        return cls(tuple(shape), dict(edges), dict(phases))

    def text(self) -> str:
        return json.dumps(
            [self.shape, sorted(self.edges.items()), sorted(self.phases.items())], separators=(",", ":")
        )

    def mask(self, frame: int) -> np.ndarray:
        """Bool (height, width)."""
        runs = np.diff([0, *self.edges[frame], self.shape[0] * self.shape[1]])
        return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(self.shape)


def run_length_boundaries(mask: np.ndarray) -> list[int]:
    return np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False)).tolist()


def phases_by_area(edges: Mapping[int, list[int]]) -> dict[int, str]:
    """Where every frame has a mask and none is named, the largest is ED, and the smallest ES."""
    areas = {frame: sum(runs[1::2]) - sum(runs[::2]) for frame, runs in sorted(edges.items())}
    largest, smallest = max(areas, key=areas.__getitem__), min(areas, key=areas.__getitem__)
    return {} if largest == smallest else {largest: ED, smallest: ES}
