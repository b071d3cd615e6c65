"""How much tissue the mask keeps and how much text it removes, on real scans with text burned in."""

import os
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from chordae.recordings.burned_in_text.sector import find_scan
from chordae.recordings.reading import read_frames
from chordae.recordings.recording import UnreadableRecordingError

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from recordings.screens import Screen  # noqa: E402

SETS = {
    "covid-blues/lus_videos/*.mp4": 2,
    "pocus/videos/*": 1,
    "camus-224/*/*/*_E[DS].nii.gz": 12,
}  # every nth


def screens(frames: np.ndarray, rng: np.random.Generator) -> dict[str, Screen]:
    """Half are stills. Text is 2 to 6% of the height, and saved as JPEG of quality 50 to 95."""
    still = frames[len(frames) // 2 :][:1]
    margins = (np.array(frames.shape[1:3]) * rng.uniform(0.1, 0.25, 2)).astype(int)
    shown = frames[::2] if rng.random() < 0.5 else still
    framed = Screen.of(np.pad(shown, [(0, 0), *((each, each) for each in margins), (0, 0)]))
    size, quality = max(8, int(framed.tissue.shape[0] * rng.uniform(0.02, 0.06))), rng.integers(50, 96)
    banded = replace(framed, frames=framed.frames.copy())
    banded.frames[:, : margins[0]] = np.linspace(*rng.integers(0, 100, (2, 3)), margins[0])[:, None]
    headed = banded.written((margins[1], 3), "DOE, JANE   ID 0038271", size)
    return {
        "as it is": Screen.of(frames),
        "one frame, as it is": Screen.of(still),
        "eight labels beside the tissue": framed.scattered(rng, size).as_jpeg(quality),
        "a label over the tissue": framed.scattered(rng, size, ~framed.tissue, 1).as_jpeg(quality),
        "a blurred label on a shaded band": headed.blurred(size / 12).as_jpeg(quality),
    }


def main() -> None:
    data, rng = (
        Path(os.environ.get("CHORDAE_TEST_DATA", ROOT.parent / "shared" / "data")),
        np.random.default_rng(0),
    )
    paths = [path for pattern, step in SETS.items() for path in sorted(data.glob(pattern))[::step]]
    if not paths:
        print("Masking: no real data. Set CHORDAE_TEST_DATA.")
        return
    results = defaultdict(list)
    for path in paths:
        with suppress(UnreadableRecordingError):
            for case, screen in screens(read_frames(path, 8), rng).items():
                start = time.process_time()
                kept = find_scan(screen.frames).kept
                if screen.tissue.any() and screen.text.any() == ("label" in case):
                    results[case].append((*screen.scores(kept), kept.all(), time.process_time() - start))
    print(f"{'':32} files untouched tissue kept   least text gone wholly   ms")
    for case, rows in results.items():
        tissue, text, untouched, seconds = np.array(rows).T
        gone = f"{1 - text.mean():10.2%}{(text == 0).sum():7}" if "label" in case else " " * 17
        kept = f"{tissue.mean():12.2%}{tissue.min():8.1%}"
        print(f"{case:32}{len(rows):6}{untouched.sum():10.0f}{kept}{gone}{1000 * np.median(seconds):5.0f}")


if __name__ == "__main__":
    main()
