"""Masks drawn over frames."""

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw
from scipy import ndimage

from chordae.report.style import MUTED, PALETTE
from chordae_pipelines.echo_seg.measurement.measuring import Measurement

PREDICTED, LABELLED = (255, 140, 0), (60, 200, 255)  # told apart in the common kinds of colour blindness
_SMALLEST_WIDTH = 448  # pixels, which the caption needs
_LINE = 14


class Canvas:
    """Draws one series. Its pictures have square pixels, and room below for two lines of text."""

    def __init__(self, shape: tuple[int, int], pixel: tuple[float, float], caption: str) -> None:
        down, across = pixel
        self.width = max(shape[1], _SMALLEST_WIDTH)
        self._rows = min(round(self.width * shape[0] * down / (shape[1] * across)) or 1, 4 * self.width)
        self.height, self._caption = self._rows + 2 * _LINE + 4, caption

    def draw(
        self, frame: np.ndarray, predicted: np.ndarray, labelled: np.ndarray | None, text: str
    ) -> np.ndarray:
        """`frame` is uint8, grey or RGB, of any size. Returns uint8 RGB (height, width, 3)."""
        picture = np.zeros((self.height, self.width, 3), np.uint8)
        scan = picture[: self._rows]
        scan[:] = self._fitted(Image.fromarray(frame).convert("RGB"))
        for mask, colour in ((labelled, LABELLED), (predicted, PREDICTED)):
            if mask is not None:
                inside = self._fitted(Image.fromarray(mask * np.uint8(255))) > 127
                scan[inside & ~ndimage.minimum_filter(inside, 3)] = colour
        image = Image.fromarray(picture)
        legend = "Model: orange." + " Label: blue." * (labelled is not None)
        for line, words in enumerate((f"{text} {legend}", self._caption)):
            ImageDraw.Draw(image).text((4, self._rows + 2 + line * _LINE), words, fill=(230, 230, 230))
        return np.asarray(image)

    def _fitted(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize((self.width, self._rows), Image.Resampling.BILINEAR))


def area_curve(measurement: Measurement, caption: str) -> Figure:
    spacing, figure = measurement.series.spacing, Figure((7, 2.8), layout="constrained")
    areas = measurement.areas * (spacing[0] * spacing[1] / 100 if spacing else 1)
    axes = figure.subplots()
    axes.plot(areas, color=PALETTE[0], linewidth=1.2)
    for name, frame in (
        {"ED": measurement.beat.ed, "ES": measurement.beat.es}.items() if measurement.beat else ()
    ):
        axes.plot(frame, areas[frame], "o", color=PALETTE[1])
        axes.annotate(name, (frame, areas[frame]), (5, 0), textcoords="offset points", va="center")
    axes.set(xlabel="Frame", ylabel=f"Cavity area ({'cm²' if spacing else 'pixels'})")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set_title(caption, size=8, color=MUTED, loc="right")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
