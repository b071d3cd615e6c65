"""Tells a folder's masks from its recordings, by the names that data sets and annotation tools give them."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from chordae.recordings.files import without_gz
from chordae.recordings.formats import DICOM, PICTURES, VIDEOS

_WORD = r"gt|ground[-_ ]?truths?|masks?|segs?|segmentations?|labels?|label[-_ ]?maps?|annotations?|contours?"
_GAP = "[-_. ]"
_MARK = re.compile(rf"(?:^|{_GAP})(?:{_WORD})(?:{_GAP}|$)", re.IGNORECASE)
# a_gt, a.seg, a_LV_mask, a_mask_2 and mask_a, but not a_GT_L1 or a_label_1.
_PLAINLY = re.compile(rf"(?:.*{_GAP})?(?:{_WORD}|mask{_GAP}?\d+)|mask{_GAP}.*", re.IGNORECASE)
# masks, train_masks, GT, labels_test and nnU-Net's labelsTr, but not no_annotations or with_labels.
_PART = rf"(?:T[rs]|{_GAP}(?:train|val|test)\w*)?"
# Pascal VOC's layout, which CVAT and labelme export, has these copies of SegmentationClass.
_VOC_COPY = r"Segmentation(?:Object|ClassVisualization|ClassNpy)\w*"
_FOLDER = re.compile(
    rf"(?!(?:no|with|without){_GAP})(?:.*{_GAP})?(?:{_WORD}){_PART}|SegmentationClass|{_VOC_COPY}",
    re.IGNORECASE,
)
_RECORDINGS_FOLDER = re.compile(rf"(?:(?:JPEG)?image|img|frame|scan|video)s?{_PART}", re.IGNORECASE)
_PICTURES = {suffix for known in PICTURES if known not in (DICOM, *VIDEOS) for suffix in known.suffixes}


def masks_among(files: Sequence[PurePosixPath]) -> set[PurePosixPath]:
    """A picture or a volume is a mask by its name or its folder alone.

    Any other file needs a recording whose name it repeats, since `a_seg.mp4` may be a segment of a video.
    """
    stems = {path: without_gz(path).stem for path in files}
    named = {path for path in files if _PLAINLY.fullmatch(stems[path])}
    filed = {path for path in files if _lies_among_masks(path)}
    recordings = {stems[path] for path in files if path not in named and path not in filed}
    # Where every file lies in such a folder, as under labels/positive/, it holds the recordings.
    suspects = named | filed if recordings else named

    def is_mask(path: PurePosixPath) -> bool:
        if path in suspects and without_gz(path).suffix.lower() in _PICTURES:
            return True
        before, *after = _MARK.split(stems[path], maxsplit=1)
        return (path in suspects or bool(after)) and (before or "".join(after)) in recordings

    return set(filter(is_mask, files))


def names_meant(mask: PurePosixPath) -> list[str]:
    """What its recording may be called, in lower case, the likeliest first."""
    stem = without_gz(mask).stem.casefold()
    before, *after = _MARK.split(stem, maxsplit=1)
    if not after:
        return [stem, re.sub(r"^mask(?=\d)", "", stem)]
    # x_mask, mask_x and x_mask_2, and then x_LV_mask. P1_2_mask is never of P1.
    return [stem, "_".join(filter(None, (before, *after))), before, re.sub(rf"{_GAP}[a-z]+$", "", before)]


def is_copy_of_a_mask(path: PurePosixPath) -> bool:
    return any(re.fullmatch(_VOC_COPY, folder) for folder in path.parts[:-1])


def own_words(mask: PurePosixPath, recording: PurePosixPath) -> set[str]:
    """What its path says and its recording's does not, such as the LV of LV_masks/a.png or of a_LV_gt.png."""

    def words(path: PurePosixPath) -> set[str]:
        named = path.parent / without_gz(path).stem
        return set(re.findall(r"[^\W\d_]+", str(named).casefold()))

    return {word for word in words(mask) - words(recording) if not holds_masks(word)}


def holds_masks(folder: str) -> bool:
    return bool(_FOLDER.fullmatch(folder))


def holds_recordings(folder: str) -> bool:
    return bool(_RECORDINGS_FOLDER.fullmatch(folder))


def _lies_among_masks(path: PurePosixPath) -> bool:
    """The innermost folder that names either kind decides, as in segmentation/images/."""
    for folder in reversed(path.parts[:-1]):
        if holds_recordings(folder):
            return False
        if holds_masks(folder):
            return True
    return False
