"""Two layouts of charts: a grid of square panels, and a forest plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chordae.evaluation.estimate import Estimate
from chordae.report.blocks import Chart
from chordae.report.style import MUTED, PALETTE, panel_rows, panels, shortened


def square_panels(
    titles: Sequence[str], fill: Callable[[Axes, str], None], x: str, y: str, caption: str
) -> Chart:
    """`fill` draws the panel of a title. Lines with the `gid` "named" are in the legend."""

    def draw(figure: Figure) -> None:
        grid = panels(figure, list(titles))
        for index, (axes, title) in enumerate(zip(grid, titles, strict=True)):
            fill(axes, title)
            axes.set_box_aspect(1)
            axes.locator_params(nbins=5 if len(titles) < 3 else 3)
            across = axes.get_gridspec().ncols  # type: ignore[union-attr]
            axes.set(xlabel=x if index + across >= len(grid) else "", ylabel="" if index % across else y)
        legend = {
            str(line.get_label()): line for axes in grid for line in axes.lines if line.get_gid() == "named"
        }
        if len(legend) > 1:
            figure.legend(legend.values(), legend, loc="outside upper center", ncols=min(len(legend), 4))

    height = 3.5 if len(titles) < 3 else 3.1 if len(titles) == 3 else 0.6 + 2.0 * panel_rows(len(titles))
    return Chart(draw, caption, height)


@dataclass(frozen=True)
class Forest:
    """One panel of a forest plot."""

    title: str
    estimates: Sequence[Estimate]
    reference: float


def forest_chart(rows: Sequence[str], forests: Sequence[Forest], caption: str) -> Chart:
    def draw(figure: Figure) -> None:
        grid = panels(figure, [forest.title for forest in forests], sharey=True)
        for axes, forest in zip(grid, forests, strict=True):
            value, lower, upper = np.array(
                [(each.value, each.lower, each.upper) for each in forest.estimates]
            ).T
            axes.axvline(forest.reference, color=MUTED, linewidth=0.7, linestyle="--")
            axes.hlines(range(len(rows)), lower, upper, color=PALETTE[0], linewidth=1.3)
            axes.plot(value, range(len(rows)), "s", color=PALETTE[0])
            axes.xaxis.set_major_locator(MaxNLocator(3 if len(forests) > 2 else 6))
            axes.spines["left"].set_visible(False)
            axes.tick_params(axis="y", length=0)
            axes.grid(axis="y", alpha=0.5)
            axes.set_axisbelow(True)
        grid[0].set_yticks(range(len(rows)), [shortened(row, 34) for row in rows])
        grid[0].set_ylim(len(rows) - 0.4, -0.6)

    return Chart(draw, caption, 0.15 + panel_rows(len(forests)) * (0.65 + 0.18 * len(rows)))
