"""Finds each recording's mask: a file that is named after it, or a file of polygons that lists it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from chordae.cohort.folder_roles import split_named
from chordae.cohort.mask_files import holds_masks, holds_recordings, is_copy_of_a_mask, names_meant
from chordae.core.errors import InputError
from chordae.recordings.files import without_gz
from chordae.recordings.masks.drawings import PolygonFile
from chordae.recordings.masks.picture_index import PictureIndex, listed_path
from chordae.recordings.masks.polygon_files import read_polygon_file
from chordae.recordings.masks.segments import MisfitMaskError, Picture
from chordae.recordings.recording import UnreadableRecordingError


@dataclass
class Pairs:
    masks: dict[PurePosixPath, list[PurePosixPath]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[str] = field(default_factory=list)  # masks, and pictures that a file lists
    structures: dict[str, None] = field(default_factory=dict)  # NAME=VALUE, in order


def pair_masks(
    folder: Path,
    recordings: Sequence[PurePosixPath],
    masks: Sequence[PurePosixPath],
    polygon_files: Sequence[PurePosixPath],
) -> Pairs:
    """All paths start from `folder`."""
    pairs, named = Pairs(), {mask: mask for mask in masks if not is_copy_of_a_mask(mask)}
    stems = {without_gz(path).stem for path in recordings}
    for path in polygon_files:
        try:
            file = read_polygon_file(folder / path)
        except UnreadableRecordingError as error:
            raise InputError(f"{folder / path}: {error}.") from error
        outlined = [drawing for drawing in file.drawings if any(shape.fill for shape in drawing.shapes)]
        if not outlined and not file.is_for_one_picture:
            pairs.unmatched.append(f"{path}, which outlines nothing: a bounding box is no mask")
        elif not file.is_for_one_picture:
            names = {value: re.sub(r"\W+", "_", name) for value, name in file.names.items()}
            pairs.structures |= dict.fromkeys(f"{name}={value}" for value, name in names.items())
            beside = [recording for recording in recordings if recording.is_relative_to(path.parent)]
            listed = _listed(folder, path, file, beside) or _listed(folder, path, file, recordings)
            for drawing in outlined:
                if recording := listed.get(id(drawing)):
                    pairs.masks[recording].append(path)
                else:
                    pairs.unmatched.append(f"{drawing.picture}, in {path}")
        elif outlined:  # by its own name if it can, but CVAT calls the file of every video annotations.xml
            picture = path.stem not in stems and listed_path(outlined[0].picture).name
            named[path] = path.parent / picture if picture else path
    _pair_by_name(recordings, named, pairs)
    return pairs


def _listed(
    folder: Path, path: PurePosixPath, file: PolygonFile, recordings: Sequence[PurePosixPath]
) -> dict[int, PurePosixPath]:
    """By drawing's `id`. Of two recordings that fit one, neither is kept, unless one alone has its suffix."""
    names = {listed_path(drawing.picture).name for drawing in file.drawings}

    def drawings(order: Sequence[PurePosixPath]) -> Iterator[tuple[int, PurePosixPath]]:
        index = PictureIndex(file, folder / path)  # which gives a drawing to the first that asks
        for recording in sorted(order, key=lambda each: each.name not in names):
            with suppress(MisfitMaskError):
                yield id(index.drawing_of(Picture(folder / recording, 1, 0, 0))), recording

    return dict(set(drawings(recordings)) & set(drawings(recordings[::-1])))


def _pair_by_name(
    recordings: Sequence[PurePosixPath], masks: Mapping[PurePosixPath, PurePosixPath], pairs: Pairs
) -> None:
    """`masks` gives the path that each goes by."""
    named = defaultdict(list)
    for path in recordings:
        stem = without_gz(path).stem.casefold()
        # Also without the word of x_img and image_1, and without nnU-Net's number of the first channel.
        plain = re.sub(r"^(?:image|img)[-_. ]?|[-_. ](?:image|img|0000)$", "", stem)
        for name in {stem, plain}:
            named[name].append(path)
    for mask, path in masks.items():
        candidates = next(filter(None, map(named.get, names_meant(path))), [])
        fitting = [each for each in candidates if _folders(each) == _folders(path)]
        # Masks that lie together may serve recordings in any folder. One in P1/ is never of P2/a.png.
        fitting = fitting or [each for each in candidates if _folders(path) <= _folders(each)]
        if len(fitting) == 1:
            pairs.masks[fitting[0]].append(mask)
        else:
            pairs.unmatched.append(
                f"{mask}{f', which fits both {fitting[0]} and {fitting[1]}' if fitting else ''}"
            )


def _folders(path: PurePosixPath) -> set[str]:
    """Those that a recording shares with its mask. nnU-Net's imagesTs and labelsTs share their ending."""

    def shared(name: str) -> str:
        if holds_masks(name) or holds_recordings(name) or name.lower() in ("json", "jsons", "labelme"):
            return split_named(name) or name[-2:] * name.endswith(("Tr", "Ts"))
        return split_named(name) or name

    return set(map(shared, path.parts[:-1])) - {""}
