"""echo-hmil: batches from the store against decoding, and Ray with DeepSpeed against a bare loop."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import torch
from PIL import Image
from pydicom import uid

from chordae.cluster.session import ray_session
from chordae.cohort.cohort import Cohort
from chordae.core.console import noise_to, say
from chordae.core.hashing import file_hash
from chordae.features.clips import CLIPS, decode_clip, store_clips
from chordae.features.params import Preparation
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe, Training
from chordae.model.representation import StoredArrays
from chordae.tasks.data import Data
from chordae.training.distributed import train_on_ray
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_hmil.bags import Bags
from chordae_pipelines.echo_hmil.cine_files import write_dicom
from chordae_pipelines.echo_hmil.method import EchoMethod
from chordae_pipelines.echo_hmil.params import EchoParams
from chordae_pipelines.echo_hmil.phantom import draw_cine
from chordae_store import Store, key_of

DATA = Data(labels=("lesion",))


@dataclass(frozen=True)
class DecodedEachTime(Mapping[str, np.ndarray]):
    """The rival of the store. It decodes only the frames that a batch uses, and looks for no sector."""

    sources: dict[str, Path]

    def __getitem__(self, sha256: str) -> np.ndarray:
        return decode_clip(self.sources[sha256], Preparation(frames=32, size=224, mask="none"))

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)


def cohort_of(hashes: list[str], clips_each: int) -> Cohort:
    places = np.arange(len(hashes) // clips_each)
    table = pd.DataFrame(
        {"exam_id": places, "patient_id": places, "lesion": places // 4 % 2, "fold": places % 4}
    )
    return Cohort(
        table, pd.DataFrame({"exam_id": places.repeat(clips_each), "view": "A4C", "sha256": hashes})
    )


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def cines(folder: Path) -> dict[str, Path]:
    rng, sources = np.random.default_rng(0), {}
    for number in range(12):
        cine, _ = draw_cine(rng, "A4C", 64, None, 1, 0.5)
        frames = np.stack(
            [Image.fromarray(frame).resize((800, 600), Image.Resampling.BILINEAR) for frame in cine]
        )
        write_dicom(path := folder / f"{number}.dcm", frames, uid.JPEGBaseline8Bit)
        sources[file_hash(path)] = path
    return sources


def batches(folder: Path) -> None:
    sources = cines(folder)
    store, cohort, case = Store(folder / "store"), cohort_of(list(sources), 12), np.zeros((1, 1), int)
    keys = store_clips(sources, Preparation(frames=64, size=224), store).keys[CLIPS]

    def bags(arrays: Mapping[str, np.ndarray]) -> Bags:
        return Bags(Examinations(cohort, arrays, DATA), EchoParams())

    decoding = np.median([seconds(lambda: bags(DecodedEachTime(sources))(case, case)) for _ in range(3)])
    stored = bags(StoredArrays(store, keys))
    first, *later = (seconds(lambda epoch=epoch: stored(case, case + epoch)) for epoch in range(10))
    say("One examination of 12 JPEG DICOM cines (64 frames of 800 x 600), as 32 frames of 224 px each:")
    say(f"  decoding in each epoch          {decoding * 1000:6.0f} ms")
    for name, taken in (("store, first epoch (checksums)", first), ("store, later epochs", np.median(later))):
        say(f"  {name:<31} {taken * 1000:6.0f} ms  {decoding / taken:.0f} times as fast")


def bare_epochs(problem: TrainingPlan) -> Iterator[None]:
    """Plain PyTorch on the same batches, with a validation pass. Yields after each epoch."""
    torch.set_num_threads(problem.settings.threads)
    (network, inputs), (member,), size = problem.start(), problem.members, problem.settings.batch_size
    optimiser, rng = torch.optim.AdamW(network.parameters(), fused=True), np.random.default_rng(0)
    for _ in range(problem.settings.epochs):
        network.train()
        for cases in rng.permutation(member.training).reshape(-1, 1, size):
            network(inputs(cases, cases)).loss.mean().backward()
            optimiser.step()
            optimiser.zero_grad()
        network.eval()
        with torch.no_grad():
            for cases in member.reported.reshape(-1, 1, size):
                network(inputs(cases))
        yield


def small_problem(folder: Path, settings: Training) -> TrainingPlan:
    rng, store = np.random.default_rng(0), Store(folder / "store")
    keys = {str(number): key_of(clip=number) for number in range(32 * 4)}
    for key in keys.values():
        store.put(key, rng.integers(256, size=(16, 64, 64, 3), dtype=np.uint8), {})
    examinations = Examinations(cohort_of(list(keys), 4), StoredArrays(store, keys), DATA)
    model = EchoParams(backbone="r2plus1d_18", narrow=True, clips=6, frames=8, attention_width=32)
    return TrainingPlan.of(EchoMethod, Recipe(model, settings), examinations)


def training(folder: Path) -> None:
    settings = Training(epochs=22, batch_size=8, fold_models=1)
    problem = small_problem(folder, settings)
    bare, turns, marks = bare_epochs(problem), [], [time.perf_counter()]

    def take_turn(_: int) -> None:
        """A shared machine's speed drifts, so the two take an epoch each in turn."""
        if len(turns) < settings.epochs - 1:  # the last epoch saves the model
            with ray_suspended():
                launched = time.perf_counter() - marks[-1]
                turns.append((seconds(lambda: next(bare)), launched))
                marks.append(time.perf_counter())

    with ray_session():
        train_on_ray({folder / "run": problem}, take_turn)
    alone, launched = np.sum(turns[1:], axis=0) / len(turns[1:])  # the first epoch warms up
    say("The narrow R(2+1)D on 32 examinations of 4 clips, one core, the mean of 20 epochs:")
    say(f"  bare PyTorch                    {alone * 1000:6.0f} ms")
    say(f"  Ray Train and DeepSpeed         {launched * 1000:6.0f} ms  {alone / launched:.0%} of its speed")


@contextmanager
def ray_suspended() -> Iterator[None]:
    """So that Ray's own processes take nothing from the bare loop."""
    with ExitStack() as stack:
        for process in psutil.Process().children(recursive=True):
            process.suspend()
            stack.callback(process.resume)
        yield


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, noise_to(Path(scratch) / "log"):
        batches(Path(scratch))
        training(Path(scratch))
