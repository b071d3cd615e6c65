"""Reading one recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from chordae.api.arguments import (
    Option,
    PathLike,
    as_path,
)
from chordae.api.decorators import in_this_process
from chordae.core.errors import InputError
from chordae.core.privacy import create
from chordae.study.workspace.access import protect_output

if TYPE_CHECKING:
    import numpy as np

File = Annotated[PathLike, Option("A video, a still, a DICOM file, an ECG or a mask.")]
Of = Annotated[PathLike | None, Option("Read the file as the mask of this recording.", "RECORDING")]
Masked = Annotated[bool, Option("Remove burned-in text first, as a study does.")]


@dataclass(frozen=True, repr=False, eq=False)
class Recording:
    """A video, a still, an ECG or a mask, before resizing or filtering. `np.asarray` gives its `array`."""

    array: "np.ndarray"
    """Uint8 RGB (frames, height, width, 3), or float32 millivolts (12, samples), from lead I to V6.
    A mask has its values, as (frames, height, width), unless it is in colours."""
    rate: float | None
    """Frames or samples a second. None for a still."""
    spacing: tuple[float, float] | None
    """Millimetres between rows, then between columns, where the file states them and they can be trusted."""
    summary: str
    """What `chordae inspect` prints."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> "np.ndarray":
        return self.array.__array__(dtype, copy=copy)

    def __repr__(self) -> str:
        return self.summary


def read(file: File, *, masked: Masked = False, of: Of = None) -> Recording:
    """Read one recording or mask as an array."""
    return inspect(file, masked=masked, of=of)


@in_this_process
def inspect(
    file: File,
    *,
    masked: Masked = False,
    of: Of = None,
    npy: Annotated[
        PathLike | None,
        Option(
            "Save uint8 RGB (frames, height, width, 3), float32 mV (12, samples) or a mask's values.", "OUT"
        ),
    ] = None,
    png: Annotated[
        PathLike | None,
        Option(
            "Draw the still, up to nine frames of a video, an ECG's leads, or a mask on its recording.", "OUT"
        ),
    ] = None,
) -> Recording:
    """Show how one recording or mask is read, before any resizing or filtering.

    Returns what `read` does.
    """
    import numpy as np

    from chordae.recordings.file_format import format_of
    from chordae.recordings.files import files_of
    from chordae.recordings.formats import MASKS
    from chordae.recordings.inspection import inspect_file

    path, picture = as_path(file), as_path(of) if of else None
    sources = [*files_of(path), *(files_of(picture) if picture else ())]
    outputs = {option: as_path(out) for option, out in {"--npy": npy, "--png": png}.items() if out}
    if len({out.resolve() for out in outputs.values()}) < len(outputs):
        raise InputError(f"{png}: --npy and --png need a name each.")
    for option, out in outputs.items():
        if out.exists() and any(map(out.samefile, sources)):
            raise InputError(f"{out}: this is the recording itself; choose another name for {option}.")
    if not picture and not format_of(path, MASKS):
        found = inspect_file(path, masked=masked)
    elif masked:
        raise InputError(f"{path}: --masked removes text from a recording, and this is read as a mask.")
    else:
        from chordae.recordings.masks.inspection import inspect_mask

        found = inspect_mask(path, picture)
    writers = {"--npy": lambda opened: np.save(opened, found.array), "--png": found.draw}
    for option, out in outputs.items():
        _save(out, writers[option], sources)
    return Recording(found.array, found.rate, found.spacing, "\n  ".join([str(path), *found.lines]))


def _save(out: Path, write: Callable[[BinaryIO], object], sources: Sequence[Path]) -> None:
    try:
        protect_output(out, sources)
        out.parent.mkdir(parents=True, exist_ok=True)
        with create(out) as opened:  # given a name, NumPy would add a suffix to it
            write(opened)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}.") from error
