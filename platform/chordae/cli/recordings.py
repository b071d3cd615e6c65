"""`chordae inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chordae
from chordae.core.console import say


def inspect(
    file: Annotated[Path, Argument(help="A video, a still, a DICOM file or an ECG.")],
    masked: Annotated[bool, Option("--masked", help="Remove burned-in text first, as a study does.")] = False,
    npy: Annotated[
        Path | None,
        Option(metavar="OUT", help="Save uint8 RGB (frames, height, width, 3), or float32 mV (12, samples)."),
    ] = None,
    png: Annotated[
        Path | None,
        Option(metavar="OUT", help="Draw the still, up to nine frames of a video, or an ECG's leads."),
    ] = None,
) -> None:
    """Show how one recording is read, before any resizing or filtering."""
    say(chordae.inspect(**locals()).summary)
    for out in filter(None, (npy, png)):
        say(f"Saved {out}")
