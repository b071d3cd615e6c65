"""The house style of charts and plots."""

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH, STRIP = 8.0, 0.16  # inches: of the page, and of the label under synthetic data
FONTS, FONT_SIZE = "system-ui, 'Helvetica Neue', Arial", 8.5
INK, MUTED, RULE = "#1c2530", "#66717e", "#d5dae0"
# Distinct in the common kinds of colour blindness; the first is the page's accent.
PALETTE = ("#12587a", "#d9822b", "#2a9d8f", "#b0457b", "#7a6fbe", "#8a8f3a")
SYNTHETIC, SYNTHETIC_LABEL = "#b3401e", "SYNTHETIC DATA"
PANELS_PER_ROW = 4


def panel_rows(panels: int) -> int:
    return math.ceil(panels / PANELS_PER_ROW)


def panel_columns(panels: int) -> int:
    """For rows as even as they can be."""
    return math.ceil(panels / panel_rows(panels))


def panel_title(title: str, panels: int) -> str:
    return shortened(title, {1: 80, 2: 40, 3: 26}.get(panels, 19))


def panels(figure: "Figure", titles: list[str], **sharing: Any) -> "list[Axes]":
    """One titled panel each."""
    count = len(titles)
    grid = list(figure.subplots(panel_rows(count), panel_columns(count), squeeze=False, **sharing).flat)
    for spare in grid[count:]:
        spare.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(panel_title(title, count))
    return grid[:count]


def shortened(text: str, length: int = 32) -> str:
    """Text that fits beside an axis."""
    return printable(text if len(text) <= length else text[: length - 1] + "…")


def printable(text: str) -> str:
    """Without the control characters that SVG forbids."""
    return "".join(character if character.isprintable() else " " for character in text)
