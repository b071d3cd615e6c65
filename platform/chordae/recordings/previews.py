"""One picture of a recording, for a person to look at."""

import math
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from chordae.recordings.ecg.leads import LEADS, Ecg
from chordae.recordings.reading import evenly_spaced

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FRAMES_SHOWN = 9
_SECONDS_SHOWN = 10
_MILLIVOLTS_A_LEAD = 3
_MM_A_SECOND, _MM_A_MILLIVOLT, _MM_AN_INCH = 25, 10, 25.4  # as on ECG paper


def contact_sheet(frames: np.ndarray, aspect: float) -> Image.Image:
    """A still as it is, or evenly spaced frames in reading order, with square pixels."""
    shown = frames[evenly_spaced(len(frames), FRAMES_SHOWN)]
    columns = math.ceil(math.sqrt(len(shown)))
    # Enlarged along one side, so that no detail is lost.
    width, height = round(frames.shape[2] * max(aspect, 1)), round(frames.shape[1] / min(aspect, 1))
    sheet = Image.new("RGB", (columns * width, math.ceil(len(shown) / columns) * height))
    for place, frame in enumerate(shown):
        tile = Image.fromarray(frame).resize((width, height), Image.Resampling.BICUBIC)
        sheet.paste(tile, (place % columns * width, place // columns * height))
    return sheet


def ecg_chart(ecg: Ecg) -> "Figure":
    """The start of each lead, one below another, on the grid of ECG paper."""
    from matplotlib.figure import Figure  # late, since most inspections draw nothing

    millivolts = ecg.millivolts[:, : round(_SECONDS_SHOWN * ecg.rate)]
    seconds, span = np.arange(millivolts.shape[1]) / ecg.rate, _MILLIVOLTS_A_LEAD * (len(LEADS) + 1)
    baselines = span - _MILLIVOLTS_A_LEAD * np.arange(1, len(LEADS) + 1)
    size = _SECONDS_SHOWN * _MM_A_SECOND / _MM_AN_INCH, span * _MM_A_MILLIVOLT / _MM_AN_INCH
    figure = Figure(size, dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.plot(seconds, millivolts.T + baselines, color="black", linewidth=0.6)
    axes.set_xticks(range(_SECONDS_SHOWN + 1))
    axes.set_xticks(np.arange(0, _SECONDS_SHOWN, 0.2), minor=True)
    axes.set_yticks(baselines, LEADS)
    axes.set_yticks(np.arange(0, span, 0.5), minor=True)
    axes.set(xlim=(0, _SECONDS_SHOWN), ylim=(0, span), xlabel="Seconds. A square is 0.2 s by 0.5 mV.")
    axes.set_aspect(_MM_A_MILLIVOLT / _MM_A_SECOND)
    axes.grid(which="both", color="#f3c1c1", linewidth=0.5)
    return figure
