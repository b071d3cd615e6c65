"""A picture that Pillow has opened, as it is displayed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageOps

from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError, aspect_of

QUARTER_TURNS = (5, 6, 7, 8)  # EXIF's orientations that swap rows and columns
_ROWS_REVERSED, _COLUMNS_REVERSED = (3, 4, 7, 8), (2, 3, 6, 7)  # after that swap
_DENSITIES = ("jfif_density", "aspect", "dpi")  # Pillow's names, each for (across, down)


@dataclass(frozen=True)
class Still:
    pixels: np.ndarray
    values: np.ndarray  # as `stored_values` gives them
    aspect: float | None

    @property
    def facts(self) -> RecordingFacts:
        return RecordingFacts(1, self.pixels.shape[0], self.pixels.shape[1], None, stated_aspect=self.aspect)

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.pixels for _ in indices)

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.values for _ in indices)


@contextmanager
def failures_as_damage() -> Iterator[None]:
    try:
        yield
    except (UnreadableRecordingError, MemoryError):
        raise
    except Exception as error:  # Pillow's readers fail with a dozen unrelated classes
        raise UnreadableRecordingError("truncated or damaged image") from error


def as_still(image: Image.Image) -> Still:
    turned = ImageOps.exif_transpose(image)
    pixels = rgb_over_black(turned)
    return Still(pixels, np.asarray(turned) if image.mode == "P" else pixels, stated_aspect_of(image))


def upright(samples: np.ndarray, orientation: int | None) -> np.ndarray:
    """For what Pillow cannot hold, and so cannot turn: several channels of 16 bits."""
    turned = samples.swapaxes(0, 1) if orientation in QUARTER_TURNS else samples
    return turned[
        :: -1 if orientation in _ROWS_REVERSED else 1, :: -1 if orientation in _COLUMNS_REVERSED else 1
    ]


def rgb_over_black(image: Image.Image) -> np.ndarray:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def stated_aspect_of(image: Image.Image) -> float | None:
    """A pixel is wider in the direction that has fewer to the inch."""
    across, down = next((image.info[key] for key in _DENSITIES if key in image.info), (1, 1))
    turned = image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
    return aspect_of(across, down) if turned else aspect_of(down, across)
