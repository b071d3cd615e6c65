"""Reads one recording of any kind, and describes it for `chordae inspect`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from chordae.core.errors import InputError
from chordae.recordings.ecg.leads import LEADS
from chordae.recordings.ecg.reading import is_ecg, read_ecg
from chordae.recordings.files import files_of
from chordae.recordings.masking import mask_in_place
from chordae.recordings.previews import contact_sheet, ecg_chart
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError


@dataclass(frozen=True)
class Inspection:
    array: np.ndarray
    rate: float | None
    spacing: tuple[float, float] | None
    lines: list[str]
    draw: Callable[[BinaryIO], object]  # as a PNG


def inspect_file(file: Path, *, masked: bool) -> Inspection:
    try:
        return _ecg(file) if files_of(file) and is_ecg(file) else _pictures(file, masked)
    except UnreadableRecordingError as error:
        raise InputError(f"{file}: {error}.") from error


def _pictures(file: Path, masked: bool) -> Inspection:
    facts, frames = probe(file), read_frames(file)
    removed = mask_in_place(frames, facts) if masked else None
    rate, spacing, aspect = facts.frame_rate, facts.spacing, facts.pixel_aspect
    rows = {
        "frames": f"{facts.frames}" + f", of which {facts.repeats} repeat the last" * bool(facts.repeats),
        "height": facts.height,
        "width": facts.width,
        "frame rate": rate and f"{rate:.4g} a second, for {facts.frames / rate:.2f} s",
        "spacing": spacing and f"{spacing[0]:.4g} mm between rows, {spacing[1]:.4g} between columns",
        "pixels": aspect != 1 and f"{aspect:.4g} times as wide as they are high",
        "device": facts.device,
        "masked": masked and (f"{removed:.1%} of the picture" if removed else "nothing: no text was found"),
        "values": f"{frames.min()} to {frames.max()}, mean {frames.mean():.1f} (uint8 RGB)",
    }
    lines = [f"{name:<11} {value}" for name, value in rows.items() if value]
    return Inspection(
        frames, rate, spacing, lines, lambda out: contact_sheet(frames, aspect).save(out, "PNG")
    )


def _ecg(file: Path) -> Inspection:
    ecg = read_ecg(file)
    lines = [f"samples  {ecg.millivolts.shape[1]} at {ecg.rate:g} Hz, for {ecg.seconds:.2f} s"]
    for lead, values in zip(LEADS, ecg.millivolts, strict=True):
        known = values[np.isfinite(values)]
        facts = [f"{known.min():.3f} to {known.max():.3f} mV"] if len(known) else []
        facts += [f"{len(values) - len(known)} samples missing"] if len(known) < len(values) else []
        lines.append(f"{lead:<8} {', '.join(facts + ['derived from I and II'] * (lead in ecg.derived))}")
    lines += [f"{name}: {value}" for name, value in ecg.stated.items()]

    def draw(out: BinaryIO) -> None:
        ecg_chart(ecg).savefig(out, format="png", metadata={"Software": None})

    return Inspection(ecg.millivolts, ecg.rate, None, lines, draw)
