"""Maps a function over items on Ray: one process for each core, or a few for each GPU."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import ray

from chordae.cluster.capacity import gpus_or_default, possible_nodes, requiring_capacity, workers_that_fit
from chordae.cluster.installation import Installation, driver_installation, require_same_installation
from chordae.cluster.session import ray_session
from chordae.cluster.worker_loss import WorkerLostError
from chordae.core.errors import InputError
from chordae.core.resources import usable_cores, worker_bytes
from chordae.core.shared_storage import on_cluster

Name = TypeVar("Name", bound=Hashable)
Task = TypeVar("Task")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Decoding is the slow part beside a GPU, so several processes share each.
_WORKERS_PER_GPU = 4
_MOST_CRASHES = 3  # on one item, which is then taken for their cause


class _Worker:
    def __init__(self, driver: Installation) -> None:
        self.driver = driver

    def load(self, function: Callable[[Any], Any]) -> None:
        require_same_installation(self.driver)
        self.function = function

    def run(self, item: object) -> object:
        return self.function(item)


class Pool:
    def __init__(self, count: int, gpus: float) -> None:
        self._actor = ray.remote(_Worker).options(num_cpus=1, num_gpus=gpus, scheduling_strategy="SPREAD")
        self.workers: list[Any] = [self._start() for _ in range(count)]

    def _start(self) -> Any:
        return self._actor.remote(driver_installation())

    def map(
        self, function: Callable[[Item], Result], names: Iterable[Name], item_of: Callable[[Name], Item]
    ) -> Iterator[tuple[Name, Result]]:
        """Each result as it is finished. An item is made when a worker is free, and again if that dies."""
        stored, waiting = ray.put(function), deque(names)
        unfinished, idle = len(waiting), list[int]()
        crashes: Counter[Hashable] = Counter()
        # Only a worker that has answered gets work, so one that a busy cluster never starts delays nothing.
        running: dict[Any, tuple[int, Name | None]] = {
            worker.load.remote(stored): (slot, None) for slot, worker in enumerate(self.workers)
        }
        while unfinished:
            (finished,), _ = ray.wait(list(running))
            slot, name = running.pop(finished)
            done: list[tuple[Name, Result]] = []
            try:
                result = ray.get(finished)
            except (InputError, OSError) as error:
                raise getattr(error, "cause", error) from None  # Ray's wrapper has a traceback for a message
            except _WORKER_LOST as error:
                suspect = f"the start of worker {slot}" if name is None else name
                crashes[suspect] += 1
                if crashes[suspect] == _MOST_CRASHES:
                    raise WorkerLostError(f"{_MOST_CRASHES} workers died on {suspect}.") from error
                waiting.extendleft([] if name is None else [name])
                ray.kill(self.workers[slot])
                self.workers[slot] = self._start()
                running[self.workers[slot].load.remote(stored)] = (slot, None)
            else:
                idle.append(slot)
                done = [] if name is None else [(name, result)]
            while idle and waiting:
                slot, name = idle.pop(), waiting.popleft()
                running[self.workers[slot].run.remote(item_of(name))] = (slot, name)
            unfinished -= len(done)
            yield from done


_WORKER_LOST = (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError, ray.exceptions.OutOfMemoryError)


@contextmanager
def worker_pool(most: int, weight_bytes: int = 0, *, use_gpus: bool = False) -> Iterator[Pool]:
    with ray_session():
        each = {"CPU": 1, "GPU": gpus_or_default(None) / _WORKERS_PER_GPU if use_gpus else 0}
        fitting = workers_that_fit(each | {"memory": worker_bytes(weight_bytes)}, possible_nodes())
        if not on_cluster():  # studies that run side by side share more of Ray's CPUs than there are cores
            fitting = min(fitting, usable_cores())
        with requiring_capacity(each, 1, "Reading recordings"):
            pool = Pool(max(1, int(min(most, fitting))), each["GPU"])
            try:
                yield pool
            finally:
                for worker in pool.workers:
                    ray.kill(worker)


def map_in_order(
    function: Callable[[Item], Result],
    tasks: Sequence[Task],
    item_of: Callable[[Task], Item],
    on_done: Callable[[Task], None] = lambda task: None,
) -> list[Result]:
    """For scoring, whose results are small, and whose networks use a GPU if they are given one."""
    named, results = {f"part {index + 1}": task for index, task in enumerate(tasks)}, {}
    with worker_pool(len(tasks), use_gpus=True) as pool:
        for name, result in pool.map(function, named, lambda name: item_of(named[name])):
            results[name] = result
            on_done(named[name])
    return [results[name] for name in named]
