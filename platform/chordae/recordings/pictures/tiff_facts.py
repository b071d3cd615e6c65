"""What a TIFF stack says of itself. A resolution is a size in print, unless ImageJ gives it a unit."""

import re

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from chordae.recordings.pictures.grey_frames import stated_spacing
from chordae.recordings.pictures.pillow_image import QUARTER_TURNS
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError, aspect_of

# Inches are left out: ImageJ takes them from the dots per inch of any picture that it opens.
_MILLIMETRES_IN = {"mm": 1, "cm": 10, "um": 0.001, "micron": 0.001, r"\u00B5m": 0.001}
_TICKS_IN_A_SECOND = {"s": 1, "sec": 1, "ms": 1000, "msec": 1000}
_OME_AXES = {"C": "channels", "Z": "slices", "T": "frames"}


def facts_of(image: TiffImageFile, pages: int) -> RecordingFacts:
    stated = _description(image)
    channels, slices, frames = (int(stated.get(axis, 1)) for axis in _OME_AXES.values())
    if stated.get("mode") == "grayscale" and slices == frames == 1:  # as tifffile calls a stack's one axis
        channels, frames = 1, channels
    if channels > len(image.getbands()) or min(slices, frames) > 1:
        raise UnreadableRecordingError("TIFF stack with several channels, or with both slices and frames")
    if pages < max(int(stated.get("images", 1)), slices * frames):
        raise UnreadableRecordingError("frames missing from the TIFF stack")
    across, down = (float(image.tag_v2.get(tag, 0)) for tag in (Tag.XResolution, Tag.YResolution))
    if image.tag_v2.get(Tag.Orientation) in QUARTER_TURNS:
        across, down = down, across
    unit = _MILLIMETRES_IN.get(stated.get("unit", ""))
    spacing = stated_spacing(unit / down, unit / across) if unit and across and down else None
    # `fps` is only the speed at which ImageJ plays it.
    step, ticks = float(stated.get("finterval", 0)), _TICKS_IN_A_SECOND.get(stated.get("tunit", "sec"))
    rate = ticks / step if ticks and step > 0 and pages > 1 else None
    return RecordingFacts(
        pages, image.height, image.width, rate, spacing, stated_aspect=aspect_of(down, across)
    )


def _description(image: TiffImageFile) -> dict[str, str]:
    """In ImageJ's words. Of OME-TIFF, only the sizes are read."""
    text = str(image.tag_v2.get(Tag.ImageDescription, ""))
    if text.startswith("ImageJ="):
        return dict(re.findall(r"(?m)^(\w+)=(.*)$", text))
    return {_OME_AXES[axis]: size for axis, size in re.findall(r'\sSize([CZT])="(\d+)"', text)[:3]}
