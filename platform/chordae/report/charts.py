"""The charts of an evaluation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.results import Curves
from chordae.report.blocks import Chart
from chordae.report.names import CALIBRATIONS
from chordae.report.style import MUTED, PALETTE, RULE, panel_rows, panels, shortened

_COLOURS = dict(zip(CALIBRATIONS, (PALETTE[index] for index in (1, 3, 2, 0, 0)), strict=True))


def _grid(titles: Sequence[str], fill: Callable[[Axes, str], None], x: str, y: str, caption: str) -> Chart:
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


def _diagonal(axes: Axes, top: float) -> None:
    axes.plot([0, top], [0, top], color=RULE, linewidth=1, zorder=0)
    axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))


def roc_chart(curves: Mapping[str, Mapping[str, Curves]], caption: str) -> Chart:
    """`curves` is by panel, then by variant, with the leading variant first."""
    variants = list(dict.fromkeys(variant for panel in curves.values() for variant in panel))

    def fill(axes: Axes, title: str) -> None:
        _diagonal(axes, 1)
        for variant, curve in curves[title].items():
            rank = variants.index(variant)
            style = {"color": PALETTE[rank], "linewidth": 1.1 if rank else 1.8, "zorder": 2 if rank else 3}
            axes.plot(*curve.roc, label=shortened(variant), gid="named", **style)  # type: ignore[arg-type]

    return _grid(list(curves), fill, "1 − specificity", "Sensitivity", caption)


def yield_chart(curves: Mapping[str, tuple[Curves, float]], caption: str) -> Chart:
    """Each panel's curves come with its prevalence."""

    def fill(axes: Axes, title: str) -> None:
        curve, prevalence = curves[title]
        alarms, found = curve.roc
        _diagonal(axes, 1)
        axes.plot(prevalence * found + (1 - prevalence) * alarms, found, color=PALETTE[0])

    return _grid(list(curves), fill, "Share referred", "Share of cases found", caption)


def reliability_chart(curves: Mapping[str, Curves], caption: str) -> Chart:
    def fill(axes: Axes, title: str) -> None:
        tables = curves[title].reliability
        reach = max(bins[["predicted", "upper"]].fillna(1).max(axis=None) for bins in tables.values())
        _diagonal(axes, min(1, 1.05 * reach))
        for name, bins in tables.items():
            x, colour = bins["predicted"], _COLOURS[name]
            axes.vlines(x, bins["lower"], bins["upper"], color=colour, linewidth=0.8, alpha=0.45)
            axes.plot(
                x,
                bins["observed"],
                "o-",
                color=colour,
                linewidth=1.1,
                markersize=3,
                label=CALIBRATIONS[name],
                gid="named",
            )

    return _grid(list(curves), fill, "Predicted risk", "Observed frequency", caption)


def decision_chart(curves: Mapping[str, Curves], caption: str) -> Chart:
    def fill(axes: Axes, title: str) -> None:
        tables, reach = curves[title].decision, 0.05
        for name, curve in tables.items():
            x, benefit = curve["threshold"], curve["net_benefit"]
            axes.plot(x, benefit, color=_COLOURS[name], linewidth=1.2, label=CALIBRATIONS[name], gid="named")
            reach = max(reach, x[benefit > 0.02 * benefit.max()].to_numpy().max(initial=0))
        everyone = curve["net_benefit_all"]
        axes.plot(x, everyone, "--", color=MUTED, linewidth=0.9, label="Refer everyone", gid="named")
        axes.axhline(0, color=RULE, linewidth=1, zorder=0)
        prevalence = everyone.iloc[0] * (1 - x.iloc[0]) + x.iloc[0]  # which no net benefit can exceed
        axes.set(xlim=(0, min(1, 1.3 * reach)), ylim=(-0.2 * prevalence, 1.05 * prevalence))

    return _grid(list(curves), fill, "Risk threshold", "Net benefit", caption)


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
