"""The command that shows how a recording is read."""

from pathlib import Path
from typing import Annotated

import typer

from chordae.console import say
from chordae.errors import InputError


def inspect(
    file: Annotated[Path, typer.Argument(help="A video (MP4, AVI) or a still (PNG, JPEG).")],
    npy: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Save the frames as uint8 RGB (frames, height, width, 3)."),
    ] = None,
) -> None:
    """Show how one recording is read, before any padding or resizing."""
    import numpy as np

    from chordae.recordings.reading import UnreadableRecordingError, probe, read_frames

    try:
        facts, frames = probe(file), read_frames(file)
    except UnreadableRecordingError as error:
        raise InputError(f"{file}: {error}.") from error
    say(str(file))
    say(f"  frames      {facts.frames}")
    say(f"  height      {facts.height}")
    say(f"  width       {facts.width}")
    if facts.frame_rate:
        say(f"  frame rate  {facts.frame_rate:.4g} a second, for {facts.frames / facts.frame_rate:.2f} s")
    say(f"  values      {frames.min()} to {frames.max()}, mean {frames.mean():.1f} (uint8 RGB)")
    if npy is None:
        return
    if npy.exists() and npy.samefile(file):
        raise InputError(f"{npy}: this is the recording itself; choose another name for --npy.")
    try:
        npy.parent.mkdir(parents=True, exist_ok=True)
        with npy.open("wb") as out:  # given a name, NumPy would add a suffix to it
            np.save(out, frames)
    except OSError as error:
        raise InputError(f"{npy}: cannot be written: {error.strerror}.") from error
    say(f"Saved {frames.shape} to {npy}")
