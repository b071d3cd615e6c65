"""One Ray worker against two, and the bytes and core-seconds that size a cluster for EchoHMIL."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from chordae.cluster.pool import worker_pool
from chordae.cluster.session import ray_session
from chordae.core.console import noise_to, say
from chordae.features.clips import decode_clip
from chordae.features.params import Preparation
from chordae.features.store_writer import store_writer
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe, Training
from chordae.model.representation import StoredArrays
from chordae.recordings.parallel import map_recordings_on
from chordae.training.distributed import train_on_ray
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_hmil.method import EchoMethod
from chordae_pipelines.echo_hmil.params import EchoParams
from chordae_store import Store, key_of
from echo_hmil import DATA, cines, cohort_of, seconds, small_problem

PAPER_CLIPS = 29_335


def preparation_seconds(sources: dict[str, Path], store: Store, workers: int) -> float:
    """For one clip, once the workers have started."""
    decode = partial(decode_clip, preparation=Preparation(frames=64, size=224, mask="all"))
    store_one = store_writer(decode, {source: key_of(source=source) for source in sources}, {}, store)
    with worker_pool(workers) as pool:
        passes = [seconds(lambda: list(map_recordings_on(pool, store_one, sources))) for _ in range(2)]
    return passes[-1] / len(sources)


def epoch_seconds(folder: Path, workers: int) -> float:
    """With a checkpoint after each."""
    settings, marks = Training(epochs=14, batch_size=8, fold_models=1, workers=workers, zero_stage=2), []
    problem = small_problem(folder, settings)
    train_on_ray({folder / f"run-{workers}": problem}, lambda _: marks.append(time.perf_counter()))
    return float(np.median(np.diff(marks)))


def paper_step(source: str, store: Store) -> tuple[float, int]:
    """Core-seconds to learn from one clip with the paper's Video Swin, and its number of weights."""
    arrays = StoredArrays(store, {source: key_of(source=source)})
    model = EchoParams(backbone="swin3d_t", weights=None, clips=1, frames=32)
    examinations = Examinations(cohort_of([source] * 16, 1), arrays, DATA)
    network, inputs = TrainingPlan.of(
        EchoMethod, Recipe(model, Training(fold_models=1)), examinations
    ).start()
    torch.set_num_threads(1)
    case = np.zeros((1, 1), int)
    taken = seconds(lambda: network.train()(inputs(case, case)).loss.mean().backward())
    return taken, sum(weight.numel() for weight in network.parameters())


def main(folder: Path) -> None:
    sources, store = cines(folder), Store(folder / "clips")
    with ray_session():
        preparing = [preparation_seconds(sources, store, workers) for workers in (1, 2)]
        training = [epoch_seconds(folder, workers) for workers in (1, 2)]
    say(f"{'':48}{'one worker':>11}{'two':>9}{'speed-up':>10}")
    for name, (one, two) in {
        "Preparing a JPEG cine, 64 frames of 800 x 600": preparing,
        "An epoch of the narrow R(2+1)D, ZeRO-2": training,
    }.items():
        say(f"{name:48}{one * 1000:8.0f} ms{two * 1000:6.0f} ms{one / two:10.2f}")
    step, weights = paper_step(next(iter(sources)), store)
    say(f"{'At the size of the paper':48}{'a clip':>11}{f'{PAPER_CLIPS:,} clips':>19}")
    for name, size in {
        "Source": np.mean([path.stat().st_size for path in sources.values()]),
        "Store": np.mean([entry.size for entry in store.entries()]),
    }.items():
        say(f"{name:48}{size / 1e6:8.1f} MB{size * PAPER_CLIPS / 1e9:16.0f} GB")
    for name, taken in {"Preparing": preparing[0], "A step of Video Swin, on one core": step}.items():
        say(f"{name:48}{taken:9.2f} s{taken * PAPER_CLIPS / 3600:8.1f} core-hours")
    say(f"Video Swin has {weights / 1e6:.1f} million weights.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, noise_to(Path(scratch) / "log"):
        main(Path(scratch))
