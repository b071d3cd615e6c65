"""ROC, reliability, decision and yield curves."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from chordae.evaluation.recalibration import CALIBRATIONS
from chordae.evaluation.results import Result
from chordae.report.blocks import Chart
from chordae.report.charts import square_panels
from chordae.report.style import MUTED, PALETTE, RULE, shortened
from chordae.tasks.binary.sample import DECISION_CURVE, RELIABILITY, ROC

_COLOURS = dict(zip(CALIBRATIONS, (PALETTE[index] for index in (1, 3, 2, 0, 0, 0)), strict=True))


def _by_calibration(result: Result, table: str) -> dict[str, pd.DataFrame]:
    return dict(iter(result.tables[table].groupby("calibration", sort=False)))


def _diagonal(axes: Axes, top: float) -> None:
    axes.plot([0, top], [0, top], color=RULE, linewidth=1, zorder=0)
    axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))


def roc_chart(curves: Mapping[str, Mapping[str, Result]], caption: str) -> Chart:
    """`curves` is by panel, then by variant, with the leading variant first."""
    variants = list(dict.fromkeys(variant for panel in curves.values() for variant in panel))

    def fill(axes: Axes, title: str) -> None:
        _diagonal(axes, 1)
        for variant, curve in curves[title].items():
            rank = variants.index(variant)
            (line,) = axes.plot(*curve.tables[ROC].to_numpy().T, label=shortened(variant), gid="named")
            line.set(color=PALETTE[rank], linewidth=1.1 if rank else 1.8, zorder=2 if rank else 3)

    return square_panels(list(curves), fill, "1 − specificity", "Sensitivity", caption)


def yield_chart(curves: Mapping[str, Result], caption: str) -> Chart:
    def fill(axes: Axes, title: str) -> None:
        prevalence = curves[title].get("prevalence").value
        alarms, found = curves[title].tables[ROC].to_numpy().T
        _diagonal(axes, 1)
        axes.plot(prevalence * found + (1 - prevalence) * alarms, found, color=PALETTE[0])

    return square_panels(list(curves), fill, "Share referred", "Share of cases found", caption)


def reliability_chart(curves: Mapping[str, Result], caption: str) -> Chart:
    def fill(axes: Axes, title: str) -> None:
        tables = _by_calibration(curves[title], RELIABILITY)
        reach = max(bins[["predicted", "upper"]].fillna(1).max(axis=None) for bins in tables.values())
        _diagonal(axes, min(1, 1.05 * reach))
        for name, bins in tables.items():
            x, colour = bins["predicted"], _COLOURS[name]
            axes.vlines(x, bins["lower"], bins["upper"], color=colour, linewidth=0.8, alpha=0.45)
            (line,) = axes.plot(x, bins["observed"], "o-", color=colour, linewidth=1.1, markersize=3)
            line.set(label=CALIBRATIONS[name], gid="named")

    return square_panels(list(curves), fill, "Predicted risk", "Observed frequency", caption)


def decision_chart(curves: Mapping[str, Result], caption: str) -> Chart:
    def fill(axes: Axes, title: str) -> None:
        tables, reach = _by_calibration(curves[title], DECISION_CURVE), 0.05
        for name, curve in tables.items():
            x, benefit = curve["threshold"], curve["net_benefit"]
            axes.plot(x, benefit, color=_COLOURS[name], linewidth=1.2, label=CALIBRATIONS[name], gid="named")
            reach = max(reach, x[benefit > 0.02 * benefit.max()].to_numpy().max(initial=0))
        everyone = curve["net_benefit_all"]
        axes.plot(x, everyone, "--", color=MUTED, linewidth=0.9, label="Refer everyone", gid="named")
        axes.axhline(0, color=RULE, linewidth=1, zorder=0)
        prevalence = everyone.iloc[0] * (1 - x.iloc[0]) + x.iloc[0]  # which no net benefit can exceed
        axes.set(xlim=(0, min(1, 1.3 * reach)), ylim=(-0.2 * prevalence, 1.05 * prevalence))

    return square_panels(list(curves), fill, "Risk threshold", "Net benefit", caption)
