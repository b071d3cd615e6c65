"""Scanners' screens, drawn so that it is known which pixels are tissue and which are text."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from chordae.recordings.speckle import speckle

FONTS = [
    Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVu{name}.ttf")
    for name in ("Sans", "Sans-Bold", "SansMono", "Serif", "Sans-Oblique")
]
COLOURS = [(255, 255, 255), (200, 200, 200), (130, 130, 130), (255, 255, 0), (0, 255, 0), (80, 160, 255)]
WORDS = ["DOE, JANE", "ID 0038271", "12/03/2024 10:41", "3.5 MHz", "15 cm", "St Mary Hospital", "Gn 60", "R3"]
PROBES = ("phased", "convex", "linear", "split")
ANATOMIES = ("even", "effusion", "a-lines", "dark")


@dataclass(frozen=True)
class Screen:
    frames: np.ndarray  # uint8 RGB
    tissue: np.ndarray
    text: np.ndarray

    @classmethod
    def of(cls, frames):
        tissue = frames.max(axis=(0, 3)) > 20
        return cls(frames, tissue, np.zeros_like(tissue))

    def inked(self, ink, colour):
        """`ink` is a grey image of its opacity."""
        opacity, frames = np.asarray(ink) / 255, self.frames.copy()
        drawn = opacity > 0
        frames[:, drawn] = frames[:, drawn] + opacity[drawn, None] * (np.array(colour) - frames[:, drawn])
        return Screen(frames, self.tissue & ~drawn, self.text | (opacity > 0.5))

    def written(self, place, words, size, colour=COLOURS[0], font=FONTS[0]):
        ink = Image.new("L", self.text.shape[::-1])
        ImageDraw.Draw(ink).text(place, words, 255, ImageFont.truetype(font, size))
        return self.inked(ink, colour)

    def scattered(self, rng, size, busy=None, count=8):
        """With words in one style, wherever there is room, down to 3 pixels from what is `busy`."""
        busy = np.pad(self.frames.max(axis=(0, 3)) > 6 if busy is None else busy, 3)
        ink, font = Image.new("L", self.text.shape[::-1]), ImageFont.truetype(rng.choice(FONTS), size)
        pen = ImageDraw.Draw(ink)
        for words, place in zip(rng.choice(WORDS, 200), rng.integers(ink.size, size=(200, 2)), strict=True):
            left, top, right, bottom = map(int, pen.textbbox(place.tolist(), words, font))
            room = busy[top : bottom + 6, max(left, 0) : right + 6]
            if count and right < ink.width and bottom < ink.height and not room.any():
                pen.text(place.tolist(), words, 255, font)
                room[:], count = True, count - 1
        return self.inked(ink, COLOURS[rng.integers(len(COLOURS))])

    def blurred(self, sigma):
        """As a screen that was captured through a video cable, or resized."""
        frames = [
            Image.fromarray(frame).filter(ImageFilter.GaussianBlur(float(sigma))) for frame in self.frames
        ]
        return replace(self, frames=np.stack(frames))

    def as_jpeg(self, quality):
        def compressed(frame):
            Image.fromarray(frame).save(content := io.BytesIO(), "JPEG", quality=int(quality))
            return np.asarray(Image.open(content))

        return replace(self, frames=np.stack([compressed(frame) for frame in self.frames]))

    def scores(self, kept):
        """The share of the tissue that is kept, and the share of the text."""
        return kept[self.tissue].mean(), kept[self.text].mean() if self.text.any() else 0


def scan(rng, probe="phased", anatomy="even", frames=1, height=240):
    """A screen of 4 by 3 with no text."""
    down, across = np.mgrid[:height, : height * 4 // 3] / height - np.reshape((0.12, 2 / 3), (2, 1, 1))
    if probe in ("linear", "split"):
        aside = abs(across) if probe == "linear" else 1.5 * abs(abs(across) - 0.23)
        depth, inside = down / 0.78, aside < 0.3
    else:
        radius, angle = (0, 0.68) if probe == "phased" else (0.25, 0.5)
        depth = (np.hypot(down + radius, across) - radius) / 0.78
        inside = abs(np.arctan2(across, down + radius)) < angle
    lines = sum(abs(depth - each) < 0.009 for each in (0.5, 0.7, 0.9))
    echo = {
        "even": np.full_like(depth, 90),
        "effusion": np.where(depth < 0.2, 150, np.where(depth < 0.45, 0, 80)),
        "a-lines": np.where(depth < 0.3, 100, 130 * lines),
        "dark": 130 * np.exp(-6 * depth.clip(0)),
    }[anatomy] * (inside & (depth >= 0) & (depth <= 1))
    grain = 0.3 + 0.7 * speckle(rng, (frames, *depth.shape), (0, height / 400, height / 200))
    return Screen.of((echo * grain).clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=-1))
