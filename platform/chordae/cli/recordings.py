"""The command that shows how a recording is read."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.core.privacy import create

_Writers = dict[str, Callable[[BinaryIO], object]]  # by option


def inspect(
    file: Annotated[Path, typer.Argument(help="A video, a still, a DICOM file or an ECG.")],
    masked: Annotated[
        bool, typer.Option("--masked", help="Remove burned-in text first, as a study does.")
    ] = False,
    npy: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT", help="Save uint8 RGB (frames, height, width, 3), or float32 mV (12, samples)."
        ),
    ] = None,
    png: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Draw the still, up to nine frames of a video, or an ECG's leads."),
    ] = None,
) -> None:
    """Show how one recording is read, before any resizing or filtering."""
    from chordae.recordings.ecg.reading import is_ecg
    from chordae.recordings.files import files_of
    from chordae.recordings.recording import UnreadableRecordingError

    sources = files_of(file)
    outputs = {option: out for option, out in {"--npy": npy, "--png": png}.items() if out}
    if npy and png and npy.resolve() == png.resolve():
        raise InputError(f"{png}: --npy and --png need a name each.")
    for option, out in outputs.items():
        if out.exists() and any(map(out.samefile, sources)):
            raise InputError(f"{out}: this is the recording itself; choose another name for {option}.")
    try:
        writers = _show_ecg(file) if sources and is_ecg(file) else _show_picture(file, masked)
    except UnreadableRecordingError as error:
        raise InputError(f"{file}: {error}.") from error
    for option, out in outputs.items():
        _save(out, writers[option], sources)


def _save(out: Path, write: Callable[[BinaryIO], object], sources: list[Path]) -> None:
    from chordae.study.workspace.access import protect_output

    try:
        protect_output(out, sources)
        out.parent.mkdir(parents=True, exist_ok=True)
        with create(out) as opened:  # given a name, NumPy would add a suffix to it
            write(opened)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}.") from error
    say(f"Saved {out}")


def _show_picture(file: Path, masked: bool) -> _Writers:
    import numpy as np

    from chordae.recordings.masking import mask_in_place
    from chordae.recordings.previews import contact_sheet
    from chordae.recordings.reading import probe, read_frames

    facts, frames = probe(file), read_frames(file)
    removed = mask_in_place(frames, facts) if masked else None
    say(str(file))
    say(f"  frames      {facts.frames}" + f", of which {facts.repeats} repeat the last" * bool(facts.repeats))
    say(f"  height      {facts.height}")
    say(f"  width       {facts.width}")
    if facts.frame_rate:
        say(f"  frame rate  {facts.frame_rate:.4g} a second, for {facts.frames / facts.frame_rate:.2f} s")
    if facts.spacing:
        say(f"  spacing     {facts.spacing[0]:.4g} mm between rows, {facts.spacing[1]:.4g} between columns")
    if facts.pixel_aspect != 1:
        say(f"  pixels      {facts.pixel_aspect:.4g} times as wide as they are high")
    if facts.device:
        say(f"  device      {facts.device}")
    if removed is not None:
        say(f"  masked      {f'{removed:.1%} of the picture' if removed else 'nothing: no text was found'}")
    say(f"  values      {frames.min()} to {frames.max()}, mean {frames.mean():.1f} (uint8 RGB)")
    return {
        "--npy": lambda out: np.save(out, frames),
        "--png": lambda out: contact_sheet(frames, facts.pixel_aspect).save(out, "PNG"),
    }


def _show_ecg(file: Path) -> _Writers:
    import numpy as np

    from chordae.recordings.ecg.leads import LEADS
    from chordae.recordings.ecg.reading import read_ecg
    from chordae.recordings.previews import ecg_chart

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
    return {
        "--npy": lambda out: np.save(out, ecg.millivolts),
        "--png": lambda out: ecg_chart(ecg).savefig(out, format="png", metadata={"Software": None}),
    }
