"""What a plot is made of. Sizes are in points, and a coordinate that is NaN leaves a gap."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from chordae.report.style import PALETTE

ACROSS = (-np.inf, np.inf)  # from one edge of a panel to the other


@dataclass(frozen=True)
class Mark:
    """`x` and `y` are broadcast together. Those with two axes have a row for each separate stretch."""

    x: ArrayLike
    y: ArrayLike
    colour: str = PALETTE[0]
    _: KW_ONLY
    opacity: float = 1
    on_top: bool = False  # otherwise, later marks cover earlier ones

    @property
    def points(self) -> np.ndarray:
        """(2, stretches, points)"""
        return np.array(np.broadcast_arrays(*np.atleast_2d(self.x, self.y)), float)


@dataclass(frozen=True, kw_only=True)
class Line(Mark):
    width: float = 1.5
    dashed: bool = False
    dots: float = 0  # the diameter of one at each point
    name: str = ""  # in the legend


@dataclass(frozen=True, kw_only=True)
class Dots(Mark):
    size: ArrayLike = 5
    square: bool = False


class Box(Mark):
    """Filled between two opposite corners."""


def pairs(*ends: ArrayLike) -> np.ndarray:
    """One coordinate of many short lines, from the values at their two ends."""
    return np.column_stack(ends)


@dataclass(frozen=True)
class Axis:
    label: str = ""
    limits: tuple[float, float] | None = None  # by default, a little beyond the marks
    intervals: int = 9  # the most between its ticks
    names: Sequence[str] = ()  # of the positions 0, 1 and so on, in place of a scale
    grid: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    marks: Sequence[Mark]
    x: Axis
    y: Axis


@dataclass(frozen=True)
class Plot:
    """A chart of lines, dots and boxes alone, which is far quicker to draw. Its panels form a grid."""

    panels: Sequence[Panel]
    caption: str
    height: float  # inches
    square: bool = False  # such panels are alike, so only the outer ones have their axes' labels
    shares_y: bool = False
