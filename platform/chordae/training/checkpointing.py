"""A training's checkpoints, on storage that every worker reaches.

Each worker uploads its own shard, and only then does `latest.json` name the epoch. Ray Train's own record
of checkpoints is rewritten in place, so a kill or a full disk could leave a run that never resumes.
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from chordae.training.resumption import read_json, write_json
from chordae.training.state import TrainingState
from chordae_store import Directory

if TYPE_CHECKING:
    from chordae.training.deepspeed_engine import DeepSpeedEngine

_LATEST, _PROGRESS, _SHARDS, _FINISHED = "latest.json", "progress.pt", "shards", "finished.pt"
_CURVES, _TURN = "curves.json", "turn-"


def latest_epoch(directory: Directory) -> int | None:
    return read_json(directory, _LATEST)


def turn_directory(directory: Directory, member: int) -> Directory:
    return directory / f"{_TURN}{member}"


def epochs_kept(directory: Directory) -> int:
    """Summed over members that take turns. A training's last epoch has no checkpoint."""
    turns = {name.partition("/")[0] for name in _listing(directory) if name.startswith(_TURN)}
    places = [directory / turn for turn in turns] or [directory]
    return sum((latest_epoch(place) or 0) + is_finished(place) for place in places)


def save_checkpoint(directory: Directory, engine: "DeepSpeedEngine", progress: TrainingState) -> None:
    """The optimiser is in the shards, and early stopping in `progress`. The epoch implies the rest."""
    epoch = len(progress.curves)
    with _scratch() as folder:
        engine.deepspeed.save_checkpoint(folder, _SHARDS, save_latest=False)
        if engine.rank == 0:
            progress.save(folder / _PROGRESS)
        for path in folder.rglob("*.pt"):
            with path.open("rb") as file:
                (directory / f"epoch-{epoch}").upload(path.relative_to(folder).as_posix(), file)
    engine.gather(epoch)  # waits for every shard
    if engine.rank == 0:
        previous = latest_epoch(directory)
        write_json(directory, _LATEST, epoch)
        if previous and previous < epoch:
            (directory / f"epoch-{previous}").clear()


def restore_checkpoint(directory: Directory, engine: "DeepSpeedEngine") -> TrainingState | None:
    if (epoch := engine.gather(latest_epoch(directory))[0]) is None:
        return None
    with _scratch() as folder:
        (folder / _SHARDS).mkdir()
        for name in (directory / f"epoch-{epoch}").listing():
            with (folder / name).open("wb") as file:
                (directory / f"epoch-{epoch}").download(name, file)
        # DeepSpeed only warns of a missing shard, and would train on with a new optimiser.
        shards = len(list(folder.glob(f"{_SHARDS}/*_optim_states.pt")))
        if shards != (engine.workers if engine.deepspeed.zero_optimization() else 0):
            raise FileNotFoundError(
                errno.ENOENT, "A checkpoint lacks a shard: delete its folder", str(directory)
            )
        engine.load_shards(folder, _SHARDS)
        return TrainingState.load(folder / _PROGRESS)


def save_finished(directory: Directory, progress: TrainingState) -> None:
    with _scratch() as folder:
        progress.save(folder / _FINISHED)
        with (folder / _FINISHED).open("rb") as file:
            directory.upload(_FINISHED, file)
    if epoch := latest_epoch(directory):
        (directory / f"epoch-{epoch}").clear()


def is_finished(directory: Directory) -> bool:
    return _FINISHED in _listing(directory)


def load_finished(directory: Directory) -> TrainingState | None:
    return _load(directory, _FINISHED) if is_finished(directory) else None


def load_latest(directory: Directory) -> TrainingState:
    """Of a training that has finished or paused."""
    return load_finished(directory) or _load(directory, f"epoch-{latest_epoch(directory)}/{_PROGRESS}")


def save_curves(directory: Directory, progress: TrainingState) -> None:
    write_json(directory, _CURVES, progress.curves)


def load_curves(directory: Directory) -> list[dict[str, float]]:
    return read_json(directory, _CURVES) or []


def _load(directory: Directory, name: str) -> TrainingState:
    with _scratch() as folder:
        with (folder / _PROGRESS).open("wb") as file:
            directory.download(name, file)
        return TrainingState.load(folder / _PROGRESS)


def _listing(directory: Directory) -> Collection[str]:
    try:
        return directory.listing()
    except FileNotFoundError:  # a checkpoint was cleared as it was listed
        return _listing(directory)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # NFS keeps a mapped file
        try:
            yield Path(folder)
        except (RuntimeError, OSError) as error:
            if shutil.disk_usage(folder).free > 2**20:
                raise
            # Torch reports a full disk as an unexpected position in its archive.
            where = f"{os.uname().nodename}:{Path(folder).parent}"
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), where) from error
