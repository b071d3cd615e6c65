"""ROC, reliability, decision and yield curves."""

from collections.abc import Mapping, Sequence

import pandas as pd

from chordae.evaluation.recalibration import CALIBRATIONS
from chordae.evaluation.results import Result
from chordae.report.charts import square_panels
from chordae.report.plots.parts import ACROSS, Axis, Line, Mark, Panel, Plot, pairs
from chordae.report.style import MUTED, PALETTE, RULE, shortened
from chordae.tasks.binary.sample import DECISION_CURVE, RELIABILITY, ROC

_COLOURS = dict(zip(CALIBRATIONS, (PALETTE[index] for index in (1, 3, 2, 0, 0, 0)), strict=True))


def _by_calibration(result: Result, table: str) -> dict[str, pd.DataFrame]:
    return dict(iter(result.tables[table].groupby("calibration", sort=False)))


def _with_diagonal(title: str, marks: Sequence[Mark], x: str, y: str, top: float = 1) -> Panel:
    diagonal, limits = Line([0, top], [0, top], RULE, width=1), (-0.02 * top, 1.02 * top)
    return Panel(title, [diagonal, *marks], Axis(x, limits), Axis(y, limits))


def roc_chart(curves: Mapping[str, Mapping[str, Result]], caption: str) -> Plot:
    """`curves` is by panel, then by variant, with the leading variant first."""
    variants = list(dict.fromkeys(variant for panel in curves.values() for variant in panel))

    def line(variant: str, curve: Result) -> Line:
        (alarms, found), rank = curve.tables[ROC].to_numpy().T, variants.index(variant)
        width = 1.1 if rank else 1.8
        return Line(alarms, found, PALETTE[rank], width=width, on_top=not rank, name=shortened(variant))

    def panel(title: str) -> Panel:
        lines = [line(variant, curve) for variant, curve in curves[title].items()]
        return _with_diagonal(title, lines, "1 − specificity", "Sensitivity")

    return square_panels(list(map(panel, curves)), caption)


def yield_chart(curves: Mapping[str, Result], caption: str) -> Plot:
    def panel(title: str) -> Panel:
        prevalence = curves[title].get("prevalence").value
        alarms, found = curves[title].tables[ROC].to_numpy().T
        line = Line(prevalence * found + (1 - prevalence) * alarms, found)
        return _with_diagonal(title, [line], "Share referred", "Share of cases found")

    return square_panels(list(map(panel, curves)), caption)


def reliability_chart(curves: Mapping[str, Result], caption: str) -> Plot:
    def panel(title: str) -> Panel:
        tables, marks = _by_calibration(curves[title], RELIABILITY), []
        reach = max(bins[["predicted", "upper"]].fillna(1).max(axis=None) for bins in tables.values())
        for name, bins in tables.items():
            x, colour = bins["predicted"], _COLOURS[name]
            marks += [
                Line(pairs(x, x), pairs(bins["lower"], bins["upper"]), colour, width=0.8, opacity=0.45),
                Line(x, bins["observed"], colour, width=1.1, dots=4, name=CALIBRATIONS[name]),
            ]
        return _with_diagonal(title, marks, "Predicted risk", "Observed frequency", min(1, 1.05 * reach))

    return square_panels(list(map(panel, curves)), caption)


def decision_chart(curves: Mapping[str, Result], caption: str) -> Plot:
    def panel(title: str) -> Panel:
        lines, reach = [Line(ACROSS, 0, RULE, width=1)], 0.05
        for name, curve in _by_calibration(curves[title], DECISION_CURVE).items():
            x, benefit = curve["threshold"].to_numpy(), curve["net_benefit"].to_numpy()
            lines.append(Line(x, benefit, _COLOURS[name], width=1.2, name=CALIBRATIONS[name]))
            reach = max(reach, x[benefit > 0.02 * benefit.max()].max(initial=0))
        everyone = curve["net_benefit_all"].to_numpy()
        lines.append(Line(x, everyone, MUTED, width=0.9, dashed=True, name="Refer everyone"))
        prevalence = everyone[0] * (1 - x[0]) + x[0]  # which no net benefit can exceed
        benefits = Axis("Net benefit", (-0.2 * prevalence, 1.05 * prevalence))
        return Panel(title, lines, Axis("Risk threshold", (0, min(1, 1.3 * reach))), benefits)

    return square_panels(list(map(panel, curves)), caption)
