"""The scatter plot and the Bland-Altman plot, of groups of patients."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.evaluation.results import Result
from chordae.report.blocks import Chart
from chordae.report.style import MUTED, PALETTE, panels
from chordae.tasks.number.sample import GROUPS


def agreement_chart(result: Result, subject: str) -> Chart:
    groups = result.tables[GROUPS]

    def draw(figure: Figure) -> None:
        scatter, bland_altman = panels(figure, ["Estimate against truth", "Bland–Altman"])
        _draw_groups(scatter, groups, "truth", "estimate")
        low, high = (end(*scatter.get_xlim(), *scatter.get_ylim()) for end in (min, max))
        scatter.plot([low, high], [low, high], color=MUTED, linewidth=0.5, zorder=0)
        scatter.set(xlim=(low, high), ylim=(low, high), xlabel="Truth", ylabel="Estimate")
        _draw_groups(bland_altman, groups, "mean", "error")
        for name, style in (("bias", "-"), ("loa_lower", "--"), ("loa_upper", "--")):
            line = result.get(name)
            bland_altman.axhline(line.value, color=PALETTE[1], linewidth=1, linestyle=style)
            if line.lower < line.upper:
                bland_altman.axhspan(line.lower, line.upper, color=PALETTE[1], alpha=0.12, linewidth=0)
        bland_altman.axhline(0, color=MUTED, linewidth=0.5)
        bland_altman.set(xlabel="Mean of estimate and truth", ylabel="Estimate minus truth")

    caption = (
        f"Agreement ({subject}). Each dot is the mean of {FEWEST_PATIENTS} or more patients with similar "
        "values, and its cross spans a standard deviation each way, so single outliers do not show. The "
        "bias and the limits of agreement, shaded with their 95% intervals, are of all rows."
    )
    return Chart(draw, caption, 3.7)


def _draw_groups(axes: Axes, groups: pd.DataFrame, x: str, y: str) -> None:
    few = len(groups) < 60
    spreads = groups[f"{y}_sd"], groups[f"{x}_sd"]
    axes.errorbar(groups[x], groups[y], *spreads, "none", ecolor=PALETTE[0], elinewidth=0.6, alpha=0.3)
    areas = (26 if few else 11) * groups["n"] / groups["n"].mean()
    axes.scatter(groups[x], groups[y], areas, PALETTE[0], alpha=0.8, linewidths=0)
