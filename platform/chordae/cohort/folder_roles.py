"""What the folders above recordings stand for: splits, classes or patients."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from chordae.cohort.dicom_tags import Tags
from chordae.cohort.folders import is_usual_view
from chordae.cohort.mask_files import holds_recordings
from chordae.core.errors import InputError, first_few
from chordae.recordings.files import without_gz

Role = Literal["labels", "patients", "ignored"]
_MOST_CLASSES = 20
# train, Testing, trainval, val2017, test_set and images_val. nnU-Net's imagesTs has no masks to test on.
_KIND = r"(?:set|data|split|images?|imgs?|videos?|masks?|labels?)"
_SPLIT = re.compile(
    rf"(?:{_KIND}[-_ ])?(train|val|test)(?:ing|id|idation|val)?(?:20\d\d|[-_ ]?{_KIND})?", re.IGNORECASE
)
_SPLITS = {"train": "train", "val": "validation", "test": "test"}
_WORDS = re.compile(r"[^\W\d_](?:[^\W\d]|[-+. ])*")
_NUMBERED_CLASS = re.compile(
    r"(?:class|grade|score|stage|severity|type|covid|birads)[-_ ]?\d\w?|\d[-_. ]+\D+", re.IGNORECASE
)


@dataclass(frozen=True)
class Place:
    split: str | None
    label: str | None
    patient: str | None  # where the outermost folder is known to name one
    rest: PurePosixPath  # the path without the folders that name no patient, or what tools add to a name


def split_named(folder: str) -> str | None:
    return _SPLITS[named[1].lower()] if (named := _SPLIT.fullmatch(folder)) else None


def places_of(
    folder: Path, recordings: Mapping[PurePosixPath, Tags | None], role: Role | None
) -> dict[PurePosixPath, Place]:
    """`role` is that of the outermost folders that differ, other than splits and those such as `images`."""
    folders = {
        path: [name for name in path.parts[:-1] if not (split_named(name) or holds_recordings(name))]
        for path in recordings
    }
    # One folder around everything, as an archive unpacks, tells nothing apart.
    while (
        all(len(names) > 1 for names in folders.values())
        and len({names[0] for names in folders.values()}) == 1
    ):
        folders = {path: names[1:] for path, names in folders.items()}
    outermost = {path: names[0] for path, names in folders.items() if names}
    chosen = role or _infer_role(folder, outermost, recordings)
    if chosen in ("labels", "patients") and (loose := [path for path in recordings if path not in outermost]):
        raise InputError(
            f"{folder / loose[0]}: this lies in none of the folders of {chosen}. Move it into one, or give "
            "--folders ignored."
        )
    return {
        path: Place(
            next(filter(None, map(split_named, path.parts[:-1])), None),
            outermost[path] if chosen == "labels" else None,
            outermost[path] if chosen == "patients" else None,
            PurePosixPath(*names[bool(chosen) :], _original_name(path)),
        )
        for path, names in folders.items()
    }


def _original_name(path: PurePosixPath) -> str:
    """nnU-Net adds a channel's number, and Roboflow a hash that differs between augmented copies."""
    is_nnunet = path.parent.name in ("imagesTr", "imagesTs")
    return re.sub(r"_\d{4}(?=\.)" if is_nnunet else r"(?:_[A-Za-z]{3,4})?\.rf\.\w+(?=\.)", "", path.name)


def _infer_role(
    folder: Path, outermost: Mapping[PurePosixPath, str], recordings: Mapping[PurePosixPath, Tags | None]
) -> Role | None:
    """None leaves the folders to the rules that find a patient in any path."""
    names = sorted(set(outermost.values()))
    if len(names) == 1 and not re.search(r"\d", names[0]):
        return "ignored"
    tagged = {
        (name, tags.patient)
        for path, name in outermost.items()
        if (tags := recordings[path]) and tags.patient
    }
    # Files that are called only L1 or A4C lie in their patient's folder, whatever its name.
    only_views = all(
        path.parent.name == name and is_usual_view(without_gz(path).stem) for path, name in outermost.items()
    )
    if only_views or len({patient for _, patient in tagged}) == len(tagged) == len(names):
        return None
    like_class = [
        name
        for name in names
        if _WORDS.fullmatch(name) or _NUMBERED_CLASS.fullmatch(name) or is_usual_view(name)
    ]
    if len(like_class) == len(names) <= _MOST_CLASSES:
        return "labels"
    if like_class or all(re.fullmatch(r"\d", name) for name in names):
        raise InputError(
            f"{folder}: the folders {first_few(names)} could name classes or patients. "
            "Say which with --folders labels, --folders patients or --folders ignored."
        )
    return None
