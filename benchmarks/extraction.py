"""Files to features: chordae against a plain loop on timm, ONNX Runtime and OpenVINO, at equal precision.

python benchmarks/extraction.py [--videos N] [--encoder TIMM_NAME]
"""

import argparse
import os
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
import psutil
import timm
import torch
from PIL import Image, ImageOps
from torch.fx.experimental.optimization import fuse
from torchvision import transforms

from chordae.core.environment import NO_TELEMETRY
from chordae.core.hashing import file_hash
from chordae.core.resources import usable_cores
from chordae.features.encoding import repeatable
from chordae.features.extraction import extract
from chordae.features.params import Preparation
from chordae.study.planning.machine import best_precision
from chordae_store import Store

Result = TypeVar("Result")
Network = Callable[[torch.Tensor], np.ndarray]
CORES, PREPARATION = usable_cores(), Preparation()
COMPARED = 12  # videos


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


def timm_model(name: str) -> torch.nn.Module:
    return timm.create_model(name, pretrained=True, num_classes=0).eval()


def on_timm(name: str) -> Network:
    model = timm_model(name)
    return torch.inference_mode()(lambda batch: model(batch).numpy())


def on_tuned_timm(name: str, precision: str) -> Network:
    form = {
        "dtype": {"fp32": torch.float32, "bf16": torch.bfloat16}[precision],
        "memory_format": torch.channels_last,
    }
    model = fuse(timm_model(name)).to(**form)
    return torch.inference_mode()(lambda batch: model(batch.to(**form)).float().numpy())


def on_onnx_runtime(graph: Path, threads: int) -> Network:
    """It has no bf16 convolution for this kind of processor."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES // threads
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda batch: session.run(None, {"images": batch.numpy()})[0]


def on_openvino(graph: Path, precision: str, threads: int) -> Network:
    sys.modules["openvino_telemetry"] = None  # or the import would report to Intel
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": {"fp32": "f32", "bf16": "bf16"}[precision],
        "NUM_STREAMS": threads,
        "INFERENCE_NUM_THREADS": CORES,
    }
    model = openvino.Core().compile_model(graph, "CPU", settings)
    request = cache(lambda thread: model.create_infer_request())
    return lambda batch: request(threading.get_ident()).infer(batch.numpy(), share_inputs=True)[0]


def exported(name: str, path: Path) -> Path:
    """With a fixed shape and folded batch norms, which suit both runtimes best."""
    example = torch.zeros(PREPARATION.frames, 3, PREPARATION.size, PREPARATION.size)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(timm_model(name), (example,), path, input_names=["images"], verbose=False)
    return path


def plain_loop(
    paths: list[Path], name: str, make: Callable[[], Network], threads: int = 1
) -> list[np.ndarray]:
    """Decode, sample, transform, and one batch for each video. It masks no text, and stores nothing."""
    network, published = make(), timm.get_pretrained_cfg(name)
    transform = transforms.Compose(
        [transforms.ToTensor(), transforms.Normalize(published.mean, published.std)]
    )
    square, resampling = (PREPARATION.size,) * 2, Image.Resampling[published.interpolation.upper()]

    def features(path: Path) -> np.ndarray:
        with av.open(path) as container:
            frames = list(container.decode(video=0))
        chosen = np.linspace(0, len(frames) - 1, PREPARATION.frames).round().astype(int)
        batch = [transform(ImageOps.pad(frames[index].to_image(), square, resampling)) for index in chosen]
        return network(torch.stack(batch))

    if threads == 1:
        return list(map(features, paths))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(features, paths))


def runtime_loop(
    paths: list[Path], name: str, make: Callable[..., Network], threads: int
) -> list[np.ndarray]:
    with repeatable():  # torch only transforms here, and its idle threads would spin against the runtime's
        return plain_loop(paths, name, partial(make, threads=threads), threads)


def stored_features(paths: list[Path], name: str, preparation: Preparation, store: Store) -> tuple[list, int]:
    """All that a user waits for: hashing, loading the encoder, encoding, storing and reading back."""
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


def compare(paths: list[Path], name: str, precision: str, graph: Path, store: Store) -> None:
    """Prints how chordae does against each peer at this precision."""
    preparation = Preparation(precision=precision)
    _, ours = timed(partial(stored_features, paths, name, preparation, store))
    # The loops mask no text, so the features that are compared with theirs are unmasked too.
    unmasked, _ = stored_features(
        paths[:COMPARED], name, Preparation(precision=precision, mask="none"), store
    )
    print(f"{f'chordae, {precision}, with start-up':48}{ours:8.1f}")

    def against(label: str, target: str, loop: Callable[..., list[np.ndarray]], *arguments: object) -> None:
        loop(paths[:CORES], name, *arguments)  # so that no import counts
        theirs, seconds = timed(partial(loop, paths, name, *arguments))
        cosine = least_cosine(unmasked, theirs[:COMPARED])
        print(f"  {label:46}{seconds:8.1f}{seconds / ours:10.2f}{target:>9}{cosine:14.6f}", flush=True)

    runtimes = {"OpenVINO": partial(on_openvino, graph, precision)}
    if precision == "fp32":
        against("a timm loop", "2.2", plain_loop, partial(on_timm, name))
        runtimes["ONNX Runtime"] = partial(on_onnx_runtime, graph)
    against(
        "the loop on timm, folded and channels-last", "", plain_loop, partial(on_tuned_timm, name, precision)
    )
    for runtime, make in runtimes.items():
        against(f"the loop on {runtime}", "above 1", runtime_loop, make, 1)
    against("the loop on OpenVINO, a video on each core", "", runtime_loop, runtimes["OpenVINO"], CORES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=180)
    parser.add_argument("--encoder", default="resnet18.a1_in1k")
    options = parser.parse_args()
    os.environ.update(NO_TELEMETRY)
    with tempfile.TemporaryDirectory() as folder:
        scratch, paths, name = Path(folder), real_videos()[: options.videos], options.encoder
        origin = "COVID-BLUES" if paths else "synthetic"
        paths = paths or [generated_video(scratch / f"{seed}.mp4", seed) for seed in range(options.videos)]
        few = paths[: max(1, len(paths) // 30)]
        many = paths[: 10 * len(few)]

        def ours(cohort: list[Path], store: str) -> tuple[list, int]:
            return stored_features(cohort, name, PREPARATION, Store(scratch / store))

        # Memory first, since sampling it would slow the timed runs. It also does the once-only work:
        # downloading the weights and compiling the kernels.
        ours(few[:1], "first")
        small, large = (peak_memory(partial(ours, cohort, f"{len(cohort)}")) for cohort in (few, many))
        graph = exported(name, scratch / "encoder.onnx")
        print(
            f"Files to features: {len(paths)} {origin} videos, {name}, {PREPARATION.frames} frames at "
            f"{PREPARATION.size} px, {CORES} cores, load {os.getloadavg()[0]:.1f}"
        )
        print(f"{'':48}{'seconds':>8}{'speed-up':>10}{'target':>9}{'least cosine':>14}")
        for precision in dict.fromkeys(["fp32", best_precision()]):
            compare(paths, name, precision, graph, Store(scratch / precision))
        (_, encoded), warm = timed(partial(ours, paths, "fp32"))

    print(f"On a warm store: {warm:.1f} s, with {encoded} videos encoded")
    print(
        f"Peak memory: {small:.2f} GiB for {len(few)} videos, {large:.2f} GiB for {len(many)} "
        f"({large / small - 1:+.0%})"
    )


if __name__ == "__main__":
    main()
