"""Draws a `Chart` with Matplotlib, in the house style."""

import io
import warnings
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from chordae.report.blocks import Chart
from chordae.report.style import (
    FONT_SIZE,
    FONTS,
    INK,
    MUTED,
    PALETTE,
    RULE,
    STRIP,
    SYNTHETIC,
    SYNTHETIC_LABEL,
    WIDTH,
)

_RC: dict[str, Any] = {
    "font.size": FONT_SIZE,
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
    "figure.labelsize": FONT_SIZE,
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


def chart_svg(chart: Chart, synthetic: bool) -> str:
    with matplotlib.style.context(["default", _RC]), warnings.catch_warnings():
        # The browser sets the text, so it does not matter that Matplotlib's font lacks a script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((WIDTH, chart.height), layout="constrained")
        chart.draw(figure)
        if synthetic:
            strip = STRIP / chart.height
            figure.set_layout_engine("constrained", rect=(0, strip, 1, 1 - strip))
            figure.text(
                0.998, 0.004, SYNTHETIC_LABEL, color=SYNTHETIC, weight="bold", ha="right", va="bottom"
            )
        drawn = io.StringIO()
        # `savefig` would draw it twice: once for the layout alone.
        FigureCanvasSVG(figure).print_svg(
            drawn, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return drawn.getvalue().replace("'DejaVu Sans'", FONTS)
