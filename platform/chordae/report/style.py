"""The house style of charts."""

import io
import math
import warnings
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from chordae.report.blocks import Chart

WIDTH = 8.0  # inches
INK, MUTED, RULE = "#1c2530", "#66717e", "#d5dae0"
# Distinct in the common kinds of colour blindness; the first is the page's accent.
PALETTE = ("#12587a", "#d9822b", "#2a9d8f", "#b0457b", "#7a6fbe", "#8a8f3a")
SYNTHETIC = "#b3401e"
PANELS_PER_ROW = 4

_RC: dict[str, Any] = {
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,  # a level called $5-$10 is text
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "figure.labelsize": 8.5,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "chordae",  # otherwise random, and the same report would differ
    **{
        f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", MUTED), ("major.width", 0.6))
    },
}


def svg(chart: Chart, synthetic: bool) -> str:
    with matplotlib.style.context(["default", _RC]), warnings.catch_warnings():
        # The browser sets the text, so it does not matter that Matplotlib's font lacks a script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((WIDTH, chart.height), layout="constrained")
        chart.draw(figure)
        if synthetic:
            strip = 0.16 / chart.height
            figure.set_layout_engine("constrained", rect=(0, strip, 1, 1 - strip))
            figure.text(
                0.998, 0.004, "SYNTHETIC DATA", color=SYNTHETIC, weight="bold", ha="right", va="bottom"
            )
        drawn = io.StringIO()
        # `savefig` would draw it twice: once for the layout alone.
        FigureCanvasSVG(figure).print_svg(
            drawn, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return drawn.getvalue().replace("'DejaVu Sans'", "system-ui, 'Helvetica Neue', Arial")


def panel_rows(panels: int) -> int:
    return math.ceil(panels / PANELS_PER_ROW)


def panels(figure: Figure, titles: list[str], **sharing: Any) -> list[Axes]:
    """One titled panel each, in rows as even as they can be."""
    rows = panel_rows(len(titles))
    grid = list(figure.subplots(rows, math.ceil(len(titles) / rows), squeeze=False, **sharing).flat)
    for spare in grid[len(titles) :]:
        spare.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(shortened(title, {1: 80, 2: 40, 3: 26}.get(len(titles), 19)))
    return grid[: len(titles)]


def shortened(text: str, length: int = 32) -> str:
    """Text that fits beside an axis, without the control characters that SVG forbids."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable if len(printable) <= length else printable[: length - 1] + "…"
