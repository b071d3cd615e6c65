"""Two layouts of plots: a grid of square panels, and a forest plot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from chordae.evaluation.estimate import Estimate
from chordae.report.plots.parts import ACROSS, Axis, Dots, Line, Panel, Plot, pairs
from chordae.report.style import MUTED, panel_rows, shortened


def square_panels(panels: Sequence[Panel], caption: str) -> Plot:
    count = len(panels)
    intervals = 5 if count < 3 else 3
    ticked = [
        replace(each, x=replace(each.x, intervals=intervals), y=replace(each.y, intervals=intervals))
        for each in panels
    ]
    height = 3.5 if count < 3 else 3.1 if count == 3 else 0.6 + 2.0 * panel_rows(count)
    return Plot(ticked, caption, height, square=True)


@dataclass(frozen=True)
class Forest:
    """One panel of a forest plot."""

    title: str
    estimates: Sequence[Estimate]
    reference: float


def forest_chart(rows: Sequence[str], forests: Sequence[Forest], caption: str) -> Plot:
    x, place = Axis(intervals=3 if len(forests) > 2 else 6), np.arange(len(rows))
    y = Axis(limits=(len(rows) - 0.4, -0.6), names=[shortened(row, 34) for row in rows], grid=True)

    def panel(forest: Forest) -> Panel:
        value, lower, upper = np.array([(each.value, each.lower, each.upper) for each in forest.estimates]).T
        reference = Line(forest.reference, ACROSS, MUTED, width=0.7, dashed=True)
        intervals = Line(pairs(lower, upper), pairs(place, place), width=1.3)
        return Panel(forest.title, [reference, intervals, Dots(value, place, square=True)], x, y)

    height = 0.15 + panel_rows(len(forests)) * (0.65 + 0.18 * len(rows))
    return Plot(list(map(panel, forests)), caption, height, shares_y=True)
