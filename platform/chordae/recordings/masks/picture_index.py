"""Finds a recording among the pictures that a polygon file lists."""

import os
import re
import unicodedata
from collections import defaultdict
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath

from chordae.recordings.masks.drawings import Drawing, PolygonFile
from chordae.recordings.masks.segments import MisfitMaskError, Picture


def listed_path(picture: str) -> PurePosixPath:
    """Windows writes backslashes, and macOS its own accents."""
    return PurePosixPath(unicodedata.normalize("NFC", picture).replace("\\", "/"))


class PictureIndex:
    """The file's folders are often those of another computer, and its pictures copies in another format."""

    def __init__(self, file: PolygonFile, path: Path) -> None:
        self.file, self._path = file, path
        self._by_stem: dict[str, list[Drawing]] = defaultdict(list)
        for drawing in file.drawings:
            self._by_stem[_stem(drawing.picture)].append(drawing)
        self._taken: dict[int, Path] = {}

    def drawing_of(self, picture: Picture | None) -> Drawing:
        if picture is None:
            if len(self.file.drawings) != 1:
                raise MisfitMaskError(f"the {self.file.tool} file lists {len(self.file.drawings):,} pictures")
            return self.file.drawings[0]
        path = Path(os.path.abspath(picture.path))  # noqa: PTH100  a link is listed under its own name
        drawing = self._only_drawing(picture) if self.file.is_for_one_picture else self._listed(path)
        if (first := self._taken.setdefault(id(drawing), path)) != path:
            raise MisfitMaskError(
                f"the {self.file.tool} file has one picture for this recording and for "
                f"{first.parent.name}/{first.name}"
            )
        return drawing

    def _only_drawing(self, picture: Picture) -> Drawing:
        (drawing,) = self.file.drawings
        is_of_a_frame = drawing.frames is None and picture.frames > 1  # saved under any name, to draw on
        names = {_stem(drawing.picture), _stem(self._path.name)}
        if drawing.picture and not is_of_a_frame and _stem(picture.path.name) not in names:
            raise MisfitMaskError(
                f"the {self.file.tool} file is of {listed_path(drawing.picture).name}: if that is this "
                "recording, name the file after the recording"
            )
        return drawing

    def _listed(self, path: Path) -> Drawing:
        """Of those with its name, the one that shares most of its folders, and then its suffix."""
        own = listed_path(path.as_posix())
        named = self._by_stem.get(_stem(own.name), [])
        fits = [_fit(listed_path(each.picture), own) for each in named]
        most = max(fits, default=None)
        best = [each for each, fit in zip(named, fits, strict=True) if fit == most]
        if len({listed_path(each.picture).parent for each in best}) == 1:
            best = [each for each in best if listed_path(each.picture).name == own.name] or best
        if len(best) > 1:
            raise MisfitMaskError(
                f"the {self.file.tool} file lists both {best[0].picture} and {best[1].picture}, and "
                "the recording's folders do not tell which it is, if either"
            )
        if not best or _is_another(listed_path(best[0].picture), path):
            raise MisfitMaskError(f"the {self.file.tool} file does not list this recording")
        return best[0]


def _stem(picture: str) -> str:
    """What follows the last dot is no suffix if it is a number, as in a DICOM file's UID."""
    return re.sub(r"\.[a-z]\w{0,4}(\.gz)?$", "", listed_path(picture).name.casefold())


def _fit(listed: PurePosixPath, own: PurePosixPath) -> tuple[int, bool]:
    """How many folders the paths share, from the innermost, and whether those are all that are listed."""
    theirs, ours = listed.parent.parts[::-1], own.parent.parts[::-1]
    shared = sum(takewhile(bool, map(eq, theirs, ours)))
    return shared, shared == len(theirs)


def _is_another(listed: PurePosixPath, path: Path) -> bool:
    """Whether its folders lead to another file of the recording's name, as p1/0.png does for p2/0.png."""
    if _fit(listed, listed_path(path.as_posix()))[1]:
        return False
    others = (folder / listed.with_name(path.name) for folder in path.parents)
    return any(os.path.isfile(other) and not other.samefile(path) for other in others)  # noqa: PTH113  never raises
