"""Files to features: chordae against a plain loop, on a warm store, and as the cohort grows tenfold.

python benchmarks/extraction.py [--videos N] [--encoder TIMM_NAME]
"""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import av
import numpy as np
import psutil
import timm
import torch
from PIL import Image, ImageOps
from torchvision import transforms

from chordae.core.hashing import file_hash
from chordae.features.extraction import extract
from chordae.features.params import Preparation
from chordae.study.planning.machine import best_precision
from chordae_store import Store

Result = TypeVar("Result")


def real_videos() -> list[Path]:
    data = Path(os.environ.get("CHORDAE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    return sorted((data / "covid-blues" / "lus_videos").glob("*.mp4"))


def generated_video(path: Path, seed: int) -> Path:
    """Drifting speckle, of the size and length of a COVID-BLUES video."""
    grain = np.random.default_rng(seed).integers(0, 256, (70, 70), np.uint8)
    speckle = np.asarray(Image.fromarray(grain).resize((350, 350)))
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"}, width=350, height=350)
        for shift in range(100):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(speckle, shift, 1), "gray")))
        container.mux(stream.encode())
    return path


def plain_loop(paths: list[Path], name: str, preparation: Preparation) -> list[np.ndarray]:
    """Decode, sample, transform, and one fp32 batch for each video, with torch on every core."""
    model = timm.create_model(name, pretrained=True, num_classes=0).eval()
    published = timm.data.resolve_model_data_config(model)
    transform = transforms.Compose(
        [transforms.ToTensor(), transforms.Normalize(published["mean"], published["std"])]
    )
    square, resampling = (preparation.size,) * 2, Image.Resampling[published["interpolation"].upper()]
    features = []
    for path in paths:
        with av.open(path) as container:
            frames = list(container.decode(video=0))
        chosen = np.unique(np.linspace(0, len(frames) - 1, preparation.frames).round().astype(int))
        batch = [transform(ImageOps.pad(frames[index].to_image(), square, resampling)) for index in chosen]
        with torch.inference_mode():
            features.append(model(torch.stack(batch)).numpy())
    return features


def stored_features(paths: list[Path], name: str, preparation: Preparation, store: Store) -> tuple[list, int]:
    """All that a user waits for: hashing, starting and stopping Ray, encoding, storing and reading back."""
    sources = [file_hash(path) for path in paths]
    result = extract(dict(zip(sources, paths, strict=True)), [name], preparation, store)
    return [store.get(result.keys[name][source]) for source in sources], result.encoded[name]


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def peak_memory(work: Callable[[], object]) -> float:
    """The most that this process and its descendants held at once, in GiB, with shared pages counted once."""
    peak, running = 0, threading.Thread(target=work)
    running.start()
    while running.is_alive():
        held = 0
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                held += getattr(memory, "pss", memory.uss)
        peak = max(peak, held)
        running.join(0.5)
    return peak / 2**30


def least_cosine(ours: list[np.ndarray], theirs: list[np.ndarray]) -> float:
    pair = (torch.from_numpy(np.concatenate(each)).double() for each in (ours, theirs))
    return torch.cosine_similarity(*pair).min().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=360)
    parser.add_argument("--encoder", default="resnet18.a1_in1k")
    options = parser.parse_args()
    preparation = Preparation(precision=best_precision())
    with tempfile.TemporaryDirectory() as folder:
        scratch, paths = Path(folder), real_videos()[: options.videos]
        origin = "COVID-BLUES" if paths else "synthetic"
        paths = paths or [generated_video(scratch / f"{seed}.mp4", seed) for seed in range(options.videos)]
        few = paths[: max(1, len(paths) // 30)]
        many = paths[: 10 * len(few)]

        def ours(cohort: list[Path], store: str) -> tuple[list, int]:
            return stored_features(cohort, options.encoder, preparation, Store(scratch / store))

        # Memory first, since sampling it would slow the timed runs. It also does the once-only work:
        # downloading the weights and compiling the kernels.
        ours(few[:1], "first")
        with patch("chordae.features.extraction.SECONDS_TO_START", 0):  # so that both have Ray's workers
            small, large = (peak_memory(partial(ours, cohort, f"{len(cohort)}")) for cohort in (few, many))
        reference, plain = timed(lambda: plain_loop(paths, options.encoder, preparation))
        (features, cold_count), cold = timed(lambda: ours(paths, "timed"))
        (_, warm_count), warm = timed(lambda: ours(paths, "timed"))
        cosine = least_cosine(features, reference)

    print(
        f"Files to features: {len(paths)} {origin} videos, {options.encoder}, {preparation.frames} frames at "
        f"{preparation.size} px, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    print(f"{'':28}{'seconds':>9}{'speed-up':>10}{'encoded':>9}")
    for label, seconds, count in (
        ("plain timm loop, fp32", plain, len(paths)),
        (f"chordae, {preparation.precision}, with start-up", cold, cold_count),
        ("chordae, warm store", warm, warm_count),
    ):
        print(f"{label:28}{seconds:9.1f}{plain / seconds:10.2f}{count:9}")
    print(f"Least cosine similarity to the plain loop: {cosine:.6f}")
    print(
        f"Peak memory: {small:.2f} GiB for {len(few)} videos, {large:.2f} GiB for {len(many)} "
        f"({large / small - 1:+.0%})"
    )


if __name__ == "__main__":
    main()
