"""A sound file of every format, for the test of damaged files and for `benchmarks/formats.py`.

Each module here lists its own in `SPECIMENS`. Every row of `recordings/formats.py` needs at least one.
"""

import pkgutil
import shutil
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from chordae.recordings.ecg.reading import is_ecg, read_ecg
from chordae.recordings.files import files_of
from chordae.recordings.reading import read_frames

Maker = Callable[[Path], Path]  # writes into an empty folder, and gives the leading file


def read_recording(path: Path) -> np.ndarray:
    return read_ecg(path).millivolts if is_ecg(path) else read_frames(path)


@dataclass(frozen=True)
class Specimen:
    format: str  # the name of its row
    small: Maker  # a few kilobytes, since it is read many times
    baseline: Callable[[Path], object]  # the plain call of a library, which checks nothing
    realistic: Maker | None = None  # as large as a device writes it, for the benchmark alone
    _: KW_ONLY
    variant: str = ""  # where a row has several, such as a compression
    read: Callable[[Path], np.ndarray] = read_recording
    hides_cuts: bool = False  # whether the format has no way to tell some cut files from shorter sound ones

    def __str__(self) -> str:
        return f"{self.format}, {self.variant}" if self.variant else self.format


def copy_of(sample: Path) -> Maker:
    """With the files that it names."""

    def copy(folder: Path) -> Path:
        for file in files_of(sample):
            shutil.copyfile(file, folder / file.name)
        return folder / sample.name

    return copy


def all_specimens() -> list[Specimen]:
    modules = pkgutil.iter_modules(__path__, f"{__name__}.")
    return [specimen for module in modules for specimen in import_module(module.name).SPECIMENS]
