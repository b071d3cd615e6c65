"""The command that shows how a recording is read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chordae.console import say
from chordae.errors import InputError

if TYPE_CHECKING:
    import numpy as np


def inspect(
    file: Annotated[
        Path,
        typer.Argument(
            help="A video (MP4, AVI), a still (PNG, JPEG), DICOM, NIfTI or an ECG (WFDB, MUSE XML, DICOM)."
        ),
    ],
    npy: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT", help="Save uint8 RGB (frames, height, width, 3), or float32 mV (12, samples)."
        ),
    ] = None,
) -> None:
    """Show how one recording is read, before any masking, resizing or filtering."""
    import numpy as np

    from chordae.recordings.ecg.reading import is_ecg
    from chordae.recordings.kinds import files_of
    from chordae.recordings.recording import UnreadableRecordingError

    try:
        values = _show_ecg(file) if files_of(file) and is_ecg(file) else _show_picture(file)
    except UnreadableRecordingError as error:
        raise InputError(f"{file}: {error}.") from error
    if npy is None:
        return
    if npy.exists() and any(map(npy.samefile, files_of(file))):
        raise InputError(f"{npy}: this is the recording itself; choose another name for --npy.")
    try:
        npy.parent.mkdir(parents=True, exist_ok=True)
        with npy.open("wb") as out:  # given a name, NumPy would add a suffix to it
            np.save(out, values)
    except OSError as error:
        raise InputError(f"{npy}: cannot be written: {error.strerror}.") from error
    say(f"Saved {values.shape} to {npy}")


def _show_picture(file: Path) -> "np.ndarray":
    from chordae.recordings.reading import probe, read_frames

    facts, frames = probe(file), read_frames(file)
    say(str(file))
    say(f"  frames      {facts.frames}")
    say(f"  height      {facts.height}")
    say(f"  width       {facts.width}")
    if facts.frame_rate:
        say(f"  frame rate  {facts.frame_rate:.4g} a second, for {facts.frames / facts.frame_rate:.2f} s")
    if facts.spacing:
        say(f"  spacing     {facts.spacing[0]:.4g} mm between rows, {facts.spacing[1]:.4g} between columns")
    if facts.device:
        say(f"  device      {facts.device}")
    say(f"  values      {frames.min()} to {frames.max()}, mean {frames.mean():.1f} (uint8 RGB)")
    return frames


def _show_ecg(file: Path) -> "np.ndarray":
    import numpy as np

    from chordae.recordings.ecg.leads import LEADS
    from chordae.recordings.ecg.reading import read_ecg

    ecg = read_ecg(file)
    say(str(file))
    say(f"  samples  {ecg.millivolts.shape[1]} at {ecg.rate:g} Hz, for {ecg.seconds:.2f} s")
    for lead, values in zip(LEADS, ecg.millivolts, strict=True):
        known = values[np.isfinite(values)]
        facts = [f"{known.min():.3f} to {known.max():.3f} mV"] if len(known) else []
        facts += [f"{len(values) - len(known)} samples missing"] if len(known) < len(values) else []
        say(f"  {lead:<8} {', '.join(facts + ['derived from I and II'] * (lead in ecg.derived))}")
    for name, value in ecg.stated.items():
        say(f"  {name}: {value}")
    return ecg.millivolts
