"""Masks drawn over frames."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw
from scipy import ndimage

from chordae.report.style import MUTED, PALETTE
from chordae_pipelines.echo_seg.measurement.measuring import Measurement
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import Structures

PREDICTED, LABELLED = (255, 140, 0), (60, 200, 255)  # told apart in the common kinds of colour blindness
_STRUCTURES = (PREDICTED, LABELLED, (255, 110, 220), (240, 228, 66), (0, 200, 140), (150, 130, 255))
_WHITE = (255, 255, 255)
_SMALLEST_WIDTH = 448  # pixels, which the caption needs
_LINE = 14


class Canvas:
    """Draws one series. Its pictures have square pixels, and room below for lines of text."""

    def __init__(self, series: Series, structures: Structures, caption: str) -> None:
        (down, across), shape = series.pixel, series.shape
        self.width = max(shape[1], _SMALLEST_WIDTH)
        self._rows = min(round(self.width * shape[0] * down / (shape[1] * across)) or 1, 4 * self.width)
        self.structures, self._names, self._caption = structures, structures.names, caption
        self._several = len(self._names) > 1
        self.height = self._rows + (2 + self._several) * _LINE + 4

    def draw(
        self, frame: np.ndarray, predicted: np.ndarray, labelled: np.ndarray | None, text: str
    ) -> np.ndarray:
        """`frame` is uint8, grey or RGB, of any size, and the others are label maps. Returns uint8 RGB."""
        picture = np.zeros((self.height, self.width, 3), np.uint8)
        scan = picture[: self._rows]
        scan[:] = self._fitted(Image.fromarray(frame).convert("RGB"))
        of_label = [_WHITE if self._several else LABELLED]
        for labels, colours in ((labelled, of_label), (predicted, _STRUCTURES)):
            for value, colour in (
                zip(range(1, len(self._names) + 1), cycle(colours)) if labels is not None else ()
            ):
                inside = self._fitted(Image.fromarray((labels == value) * np.uint8(255))) > 127
                scan[inside & ~ndimage.minimum_filter(inside, 3)] = colour
        image = Image.fromarray(picture)
        self._write_legend(ImageDraw.Draw(image), text, with_label=labelled is not None)
        return np.asarray(image)

    def _write_legend(self, pen: ImageDraw.ImageDraw, text: str, *, with_label: bool) -> None:
        model, label = ("in colour", "white") if self._several else ("orange", "blue")
        legend = f"{text} Model: {model}." + f" Label: {label}." * with_label
        for line, words in enumerate((legend, self._caption)):
            pen.text((4, self._rows + 2 + line * _LINE), words, fill=(230, 230, 230))
        left = 4.0
        for name, colour in zip(self._names, cycle(_STRUCTURES)) if self._several else ():
            pen.text((left, self._rows + 2 + 2 * _LINE), name, fill=colour)
            left += pen.textlength(name) + _LINE

    def _fitted(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize((self.width, self._rows), Image.Resampling.BILINEAR))


def area_curve(measurement: Measurement, caption: str) -> Figure:
    spacing, figure = measurement.series.spacing, Figure((7, 2.8), layout="constrained")
    pixel, structures = spacing[0] * spacing[1] / 100 if spacing else 1, measurement.structures
    areas = measurement.areas * pixel
    axes = figure.subplots()
    for name, colour in zip(structures.names, cycle(PALETTE)):
        axes.plot(measurement.areas_of[name] * pixel, color=colour, linewidth=1.2, label=name)
    if structures.are_named:
        figure.legend(loc="outside right upper", frameon=False)
    for name, frame in (
        {"ED": measurement.beat.ed, "ES": measurement.beat.es}.items() if measurement.beat else ()
    ):
        axes.plot(frame, areas[frame], "o", color=PALETTE[1])
        axes.annotate(name, (frame, areas[frame]), (5, 0), textcoords="offset points", va="center")
    axes.set(
        xlabel="Frame",
        ylabel=f"{'Area' if structures.are_named else 'Cavity area'} ({'cm²' if spacing else 'pixels'})",
    )
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set_title(caption, size=8, color=MUTED, loc="right")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
