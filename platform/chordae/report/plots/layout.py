"""Where a plot's panels and its legend go. Positions are in points, from the top left corner."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chordae.report.plots.parts import Line, Panel, Plot
from chordae.report.plots.scale import Scale
from chordae.report.style import FONT_SIZE, WIDTH, panel_columns, panel_rows

POINTS = 72  # an inch
PAGE = WIDTH * POINTS
TICK, PAD, TEXT = 3.5, 3.5, 13.0  # a tick's length, the space beside it, and the height of a line of text
KEY = 17.0  # the length of a line in the legend
_ABOVE, _BELOW, _RIGHT = 17.0, 19.0, 12.0  # of each panel: its title, its ticks, and half of the last one


@dataclass(frozen=True)
class Frame:
    """A panel in its place."""

    panel: Panel
    x: Scale
    y: Scale
    shows_y: bool  # and does not leave its ticks' labels to the first in its row
    left: float = 0
    top: float = 0
    width: float = 0
    height: float = 0

    def across(self, x: np.ndarray | float) -> np.ndarray:
        return self.left + self.width * self.x.share(x)

    def down(self, y: np.ndarray | float) -> np.ndarray:
        return self.top + self.height * (1 - self.y.share(y))

    @property
    def gutter(self) -> float:
        """The room for the vertical axis's ticks and label."""
        ticks = TICK + PAD + max(map(text_width, self.y.ticks.values())) if self.shows_y else 0
        return ticks + TEXT * bool(self.panel.y.label)


def frames(plot: Plot, top: float, bottom: float) -> Iterator[Frame]:
    """All of one size, in even rows between these heights."""
    rows, columns = panel_rows(len(plot.panels)), panel_columns(len(plot.panels))
    scaled = [_scaled(plot, position, columns) for position in range(len(plot.panels))]
    gutters = PAD + np.array(
        [max(each.gutter for each in scaled[start::columns]) for start in range(columns)]
    )
    labelled = any(panel.x.label for panel in plot.panels)
    room = (
        (PAGE - gutters.sum()) / columns - _RIGHT,
        (bottom - top - TEXT * labelled) / rows - _ABOVE - _BELOW,
    )
    width, height = (min(room), min(room)) if plot.square else room
    for position, frame in enumerate(scaled):
        row, column = divmod(position, columns)
        left = gutters[: column + 1].sum() + column * (room[0] + _RIGHT) + (room[0] - width) / 2
        above = top + _ABOVE + row * (_ABOVE + room[1] + _BELOW) + (room[1] - height) / 2
        yield replace(frame, left=left, top=above, width=width, height=height)


def _scaled(plot: Plot, position: int, columns: int) -> Frame:
    panel, is_first = plot.panels[position], position % columns == 0
    if plot.square and position + columns < len(plot.panels):
        panel = replace(panel, x=replace(panel.x, label=""))
    if (plot.square or plot.shares_y) and not is_first:
        panel = replace(panel, y=replace(panel.y, label=""))
    beside = plot.panels if plot.shares_y else [panel]
    x = Scale.of(panel.x, (mark.points[0] for mark in panel.marks))
    y = Scale.of(panel.y, (mark.points[1] for each in beside for mark in each.marks))
    return Frame(panel, x, y, shows_y=is_first or not plot.shares_y)


def legend_rows(panels: Sequence[Panel]) -> list[list[tuple[float, Line]]]:
    """Each named line once, with where its key starts. One name alone needs no legend."""
    named = {m.name: m for panel in panels for m in panel.marks if isinstance(m, Line) and m.name}
    rows: list[list[tuple[float, Line]]] = []
    used: list[float] = []
    for name, line in named.items() if len(named) > 1 else ():
        width = 2 * KEY + 2 * PAD + text_width(name)
        if not rows or used[-1] + width > PAGE:
            rows.append([])
            used.append(0)
        rows[-1].append((used[-1], line))
        used[-1] += width
    return [
        [(start + (PAGE - width + KEY) / 2, line) for start, line in row]
        for row, width in zip(rows, used, strict=True)
    ]


def text_width(words: str) -> float:
    """The browser chooses the font, so this allows for a wide one."""
    return FONT_SIZE * sum(map(_ems, words))


def _ems(character: str) -> float:
    if character in " .,:;'’|!()-/Ifijlrt":
        return 0.36
    if character in "MWmw%@…—" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.76 if character.isupper() or character in "−+<=>&#" else 0.64
