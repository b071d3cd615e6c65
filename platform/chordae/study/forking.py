"""Keeps a second core at work: a fork checks a new study's data, or forks run studies side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from operator import call

from chordae.cluster.session import start_ray_early
from chordae.core.device import may_use_gpu
from chordae.core.environment import RELAYED
from chordae.core.errors import BusyError
from chordae.core.forks import can_fork, run_in_forks
from chordae.core.garbage import lasting_objects
from chordae.core.resources import usable_cores
from chordae.core.shared_storage import on_cluster
from chordae.study.params import Study
from chordae.study.workspace.access import write_like_the_workspace
from chordae.tracking.dvc import WAIT_FOR_DVC

# Progress bars would overwrite each other, and threads that spin would take another study's core.
SIDE_BY_SIDE = {RELAYED: "1", "OMP_WAIT_POLICY": "PASSIVE", WAIT_FOR_DVC: "1"}
_STAGES = "chordae.study.stages"


def can_check_in_a_fork() -> bool:
    """On a cluster the nodes read the files."""
    return can_fork() and usable_cores() > 1 and not on_cluster()


def check_in_a_fork(check: Callable[[], None], studies: Sequence[Study]) -> None:
    """The checks need Great Expectations, and the later stages need torch. Each takes seconds to import."""
    registry = ("chordae.tracking.history.saving", "mlflow.store.tracking.sqlalchemy_store")
    modules = (*_for_models(studies), *registry)
    imports = [partial(_import_ahead, module) for module in modules]
    list(run_in_forks([map(call, [check])], meanwhile=[*imports, start_ray_early]))
    write_like_the_workspace()  # which `ingest` may have closed


def can_run_side_by_side() -> bool:
    return can_fork() and not may_use_gpu()  # CUDA survives no fork


def lanes_of(studies: Sequence[Study]) -> list[list[Study]]:
    """Studies of one pipeline and the same targets may share a training's checkpoints, so run in turn."""
    lanes = defaultdict(list)
    for study in studies:
        lanes[study.pipeline_name, repr(study.data.targets)].append(study)
    return list(lanes.values())


def run_side_by_side(run: Callable[[Sequence[Study]], None], studies: Sequence[Study], at_once: int) -> bool:
    """Whether all are finished. They take turns at DVC's lock, and share one Ray."""

    def finishes(lane: Sequence[Study]) -> bool:
        with suppress(BusyError):  # another is running a stage of the user's own that both depend on
            run(lane)
            return True
        return False

    for module in (f"{_STAGES}.validate", *_for_models(studies)):  # once, for all
        _import_ahead(module)
    if not can_fork():  # a pipeline's module has started a thread
        return False
    finished = list(run_in_forks([map(finishes, [lane]) for lane in lanes_of(studies)], at_once))
    write_like_the_workspace()
    return all(finished)


def _for_models(studies: Sequence[Study]) -> Iterator[str]:
    yield from (study.pipeline.method.module for study in studies)
    yield from (f"{_STAGES}.{stage}" for stage in ("train", "tune", "predict", "evaluate"))


def _import_ahead(module: str) -> None:
    with suppress(Exception), lasting_objects():  # the stage that needs it reports any fault
        import_module(module)
