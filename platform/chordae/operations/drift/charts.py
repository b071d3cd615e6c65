"""The charts of a drift report."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from chordae.evaluation.drift_checks import DriftCheck
from chordae.report.blocks import Chart
from chordae.report.style import MUTED, PALETTE, RULE, panel_rows, panels, shortened


def share_chart(checks: Sequence[DriftCheck], caption: str) -> Chart:
    """Each check's share of patients, in the reference and now."""
    before, now = [check.reference for check in checks], [check.current for check in checks]
    rows = range(len(checks))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.hlines(rows, before, now, color=RULE, linewidth=2, zorder=1)
        axes.plot(before, rows, "o", color=MUTED, markerfacecolor="white", label="Reference")
        axes.plot(now, rows, "o", color=PALETTE[1], label="Now")
        names = (f"{check.name}: {check.measure.removeprefix('share: ')}" for check in checks)
        axes.set_yticks(rows, [shortened(name, 52) for name in names])
        axes.set(xlim=(-0.02, 1.02), ylim=(len(checks) - 0.4, -0.6), xlabel="Share of patients")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, caption, 0.95 + 0.2 * len(checks))


def time_chart(rows: pd.DataFrame, caption: str) -> Chart:
    """`rows` are one measure's part of a timeline, with a panel for each name."""
    by_name = {str(name): points for name, points in rows.groupby("name", sort=False)}

    def draw(figure: Figure) -> None:
        for axes, points in zip(panels(figure, list(by_name), sharex=True), by_name.values(), strict=True):
            if pd.notna(reference := points["reference"].iloc[0]):
                axes.axhline(reference, color=MUTED, linewidth=0.7, linestyle="--")
            axes.vlines(
                points["period"], points["lower"], points["upper"], color=PALETTE[0], linewidth=0.8, alpha=0.5
            )
            axes.plot(points["period"], points["value"], "o-", color=PALETTE[0], linewidth=1.1, markersize=3)
            locator = AutoDateLocator(minticks=2, maxticks=9 if len(by_name) < 3 else 5)
            axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))

    return Chart(draw, caption, 0.3 + 1.7 * panel_rows(len(by_name)))
