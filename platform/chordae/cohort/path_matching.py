"""Works out which part of the recordings' paths a table's keys refer to."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePosixPath

from chordae.cohort.folders import patient_in_name
from chordae.core.errors import InputError

_ROLE = re.compile(r"^(?:patient|subject|sub)[-_ ]?(?=\d)", re.IGNORECASE)


@dataclass(frozen=True)
class KeySource:
    """One way to take a key from each path. `source` is `name`, `folder` or `file`."""

    source: str
    description: str
    keys: list[str | None]


def canonical_key(key: str) -> str:
    """macOS writes accents in file names differently from spreadsheets, and Windows writes backslashes."""
    return unicodedata.normalize("NFC", key).replace("\\", "/").removeprefix("./")


def loose_key(key: str) -> str:
    """Equal for 007, 7 and 7.0, or for P-1 and p1. Good enough for a hint, never for a match."""
    key = re.sub(r"\.0+$", "", _ROLE.sub("", key).casefold())
    return re.sub(r"[\W_]+", "", re.sub(r"(?<!\d)0+(?=\d)", "", key))


def keys_from_paths(
    folder: Path, paths: Sequence[PurePosixPath], keys: Collection[str], source: str | None
) -> KeySource:
    """The reading that matches most recordings, unless another would give one of them a different row."""
    readings = [reading for reading in _readings(folder, paths) if source in (None, reading.source)]
    if not readings:
        raise InputError(
            f"{folder}: the recordings are not in folders of their own, so none can name a patient."
        )
    if source is None:
        _refuse_rivals(folder, paths, keys, readings)
    elif outermost := next(
        (reading for reading in readings if any(key in keys for key in reading.keys)), None
    ):
        return outermost
    near = {loose_key(key) for key in keys}

    def merit(reading: KeySource) -> tuple[int, int]:
        present = [key for key in reading.keys if key]
        return sum(key in keys for key in present), sum(loose_key(key) in near for key in present)

    return max(readings, key=merit)


def _refuse_rivals(
    folder: Path, paths: Sequence[PurePosixPath], keys: Collection[str], readings: list[KeySource]
) -> None:
    for first, second in combinations(readings, 2):
        for path, one, other in zip(paths, first.keys, second.keys, strict=True):
            if one != other and one in keys and other in keys:
                raise InputError(
                    f"{folder / path}: this matches both {one!r}, by {first.description}, and {other!r}, by "
                    f"{second.description}. Choose with --match name, file or folder (the outermost)."
                )


def _readings(folder: Path, paths: Sequence[PurePosixPath]) -> list[KeySource]:
    paths = [PurePosixPath(canonical_key(str(path))) for path in paths]
    stems: list[str | None] = [path.stem for path in paths]
    # Names such as 1.mp4 that recur from folder to folder count clips, even if a patient is called 1.
    recurring = len({(path.parent, path.stem) for path in paths}) > len(set(stems))
    flat = len({path.parent for path in paths}) == 1
    named = [patient_in_name(path) or (path.stem if flat else None) for path in paths]
    readings = [KeySource("name", "the patient in the file's name", named)]
    for depth in range(max(len(path.parts) for path in paths) - 1):
        folders = [path.parts[depth] if depth < len(path.parts) - 1 else None for path in paths]
        readings.append(KeySource("folder", f"the name of the folder at depth {depth + 1}", folders))
    for reading in list(readings):
        bare = [key and _ROLE.sub("", key) for key in reading.keys]
        if bare != reading.keys and len(set(bare)) == len(set(reading.keys)):
            readings.append(KeySource(reading.source, f"{reading.description}, less its prefix", bare))
    if not recurring:
        readings.append(KeySource("file", "the file's name without its suffix", stems))
        readings.append(KeySource("file", "the file's name", [path.name for path in paths]))
    for base in ("", canonical_key(folder.resolve().name)):
        readings.append(KeySource("file", "the file's path", [str(base / path) for path in paths]))
    return readings
