"""The scatter plot and the Bland-Altman plot, of groups of patients."""

import numpy as np
import pandas as pd

from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.evaluation.results import Result
from chordae.report.plots.parts import ACROSS, Axis, Box, Dots, Line, Mark, Panel, Plot, pairs
from chordae.report.plots.scale import limits_around
from chordae.report.style import MUTED, PALETTE
from chordae.tasks.number.sample import GROUPS


def agreement_chart(result: Result, subject: str) -> Plot:
    caption = (
        f"Agreement ({subject}). Each dot is the mean of {FEWEST_PATIENTS} or more patients with similar "
        "values, and its cross spans a standard deviation each way, so single outliers do not show. The "
        "bias and the limits of agreement, shaded with their 95% intervals, are of all rows."
    )
    return Plot([_scatter(result.tables[GROUPS]), _bland_altman(result)], caption, 3.7)


def _scatter(groups: pd.DataFrame) -> Panel:
    marks = _crosses(groups, "truth", "estimate")
    limits = limits_around(mark.points for mark in marks)
    marks.insert(0, Line(limits, limits, MUTED, width=0.5))
    return Panel("Estimate against truth", marks, Axis("Truth", limits), Axis("Estimate", limits))


def _bland_altman(result: Result) -> Panel:
    marks = _crosses(result.tables[GROUPS], "mean", "error")
    for name in ("bias", "loa_lower", "loa_upper"):
        found = result.get(name)
        marks += [
            Box(ACROSS, (found.lower, found.upper), PALETTE[1], opacity=0.12),
            Line(ACROSS, found.value, PALETTE[1], width=1, dashed=name != "bias"),
        ]
    marks.append(Line(ACROSS, 0, MUTED, width=0.5))
    return Panel("Bland–Altman", marks, Axis("Mean of estimate and truth"), Axis("Estimate minus truth"))


def _crosses(groups: pd.DataFrame, across: str, up: str) -> list[Mark]:
    x, y, x_spread, y_spread = (groups[name] for name in (across, up, f"{across}_sd", f"{up}_sd"))
    areas = (26 if len(groups) < 60 else 11) * groups["n"] / groups["n"].mean()
    return [
        Line(pairs(x - x_spread, x + x_spread), pairs(y, y), width=0.6, opacity=0.3),
        Line(pairs(x, x), pairs(y - y_spread, y + y_spread), width=0.6, opacity=0.3),
        Dots(x, y, size=np.sqrt(areas), opacity=0.8),
    ]
