"""Works out which part of the recordings' paths a table's keys refer to."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePosixPath

from chordae.cohort.folders import patient_in_name
from chordae.core.errors import InputError

_PREFIX = re.compile(r"^(?:patient|subject|sub)[-_ ]?(?=\d)", re.IGNORECASE)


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
    key = re.sub(r"\.0+$", "", _PREFIX.sub("", key).casefold())
    return re.sub(r"[\W_]+", "", re.sub(r"(?<!\d)0+(?=\d)", "", key))


def keys_from_paths(
    folder: Path, paths: Sequence[PurePosixPath], keys: Collection[str], source: str | None
) -> KeySource:
    """The source that matches most recordings, unless another would give one of them a different row."""
    candidates = [
        candidate for candidate in _key_sources(folder, paths) if source in (None, candidate.source)
    ]
    if not candidates:
        raise InputError(
            f"{folder}: the recordings are not in folders of their own, so none can name a patient."
        )
    if source is None:
        _refuse_ambiguity(folder, paths, keys, candidates)
    elif outermost := next(
        (candidate for candidate in candidates if any(key in keys for key in candidate.keys)), None
    ):
        return outermost
    near = {loose_key(key) for key in keys}

    def matches(candidate: KeySource) -> tuple[int, int]:
        present = [key for key in candidate.keys if key]
        return sum(key in keys for key in present), sum(loose_key(key) in near for key in present)

    return max(candidates, key=matches)


def _refuse_ambiguity(
    folder: Path, paths: Sequence[PurePosixPath], keys: Collection[str], candidates: list[KeySource]
) -> None:
    for first, second in combinations(candidates, 2):
        for path, one, other in zip(paths, first.keys, second.keys, strict=True):
            if one != other and one in keys and other in keys:
                raise InputError(
                    f"{folder / path}: this matches both {one!r}, by {first.description}, and {other!r}, by "
                    f"{second.description}. Choose with --match name, file or folder (the outermost)."
                )


def _key_sources(folder: Path, paths: Sequence[PurePosixPath]) -> list[KeySource]:
    paths = [PurePosixPath(canonical_key(str(path))) for path in paths]
    stems: list[str | None] = [path.stem for path in paths]
    # Names such as 1.mp4 that recur from folder to folder count clips, even if a patient is called 1.
    recurring = len({(path.parent, path.stem) for path in paths}) > len(set(stems))
    flat = len({path.parent for path in paths}) == 1
    named = [patient_in_name(path) or (path.stem if flat else None) for path in paths]
    candidates = [KeySource("name", "the patient in the file's name", named)]
    for depth in range(max(len(path.parts) for path in paths) - 1):
        folders = [path.parts[depth] if depth < len(path.parts) - 1 else None for path in paths]
        candidates.append(KeySource("folder", f"the name of the folder at depth {depth + 1}", folders))
    for candidate in list(candidates):
        bare = [key and _PREFIX.sub("", key) for key in candidate.keys]
        if bare != candidate.keys and len(set(bare)) == len(set(candidate.keys)):
            candidates.append(KeySource(candidate.source, f"{candidate.description}, less its prefix", bare))
    if not recurring:
        candidates.append(KeySource("file", "the file's name without its suffix", stems))
        candidates.append(KeySource("file", "the file's name", [path.name for path in paths]))
    for base in ("", canonical_key(folder.resolve().name)):
        candidates.append(KeySource("file", "the file's path", [str(base / path) for path in paths]))
    return candidates
