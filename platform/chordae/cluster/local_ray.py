"""A private Ray on loopback. It starts in processes of its own, so that the caller can work meanwhile."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from chordae.cluster.worker_request import SOCKET
from chordae.core.errors import ClusterError
from chordae.core.resources import usable_cores

WarmUp = Callable[[], object]  # imports what the workers will need. It is pickled


@contextmanager
def local_ray(
    settings: Mapping[str, str], of_workers: Mapping[str, str], warm_up: WarmUp, least_cpus: int
) -> Iterator[Callable[[], str]]:
    """Yields a function that waits for Ray's address. The first two are environment variables."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray-")))
        # Ray asks cloud metadata addresses where it runs, usage statistics or not, unless it finds this file.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        forks = str(home / "forks")
        # Without the server, as where a fork is unsafe or the path too long, Ray starts workers itself.
        if sys.platform == "linux":
            with suppress(OSError), socket.create_server(forks, family=socket.AF_UNIX) as listener:
                server = _program("fork_server", {**settings, **of_workers}, listener.fileno())
                stack.enter_context(server).stdin.write(pickle.dumps(warm_up))
        reading, writing = os.pipe()
        starting = stack.enter_context(os.fdopen(reading))
        with os.fdopen(writing, "w"):
            cpus = max(usable_cores(), least_cpus)  # Ray would count those that `taskset` withholds
            head = {**settings, "HOME": str(home), SOCKET: forks}
            stack.enter_context(_program("head_node", head, writing, cpus))

        def address() -> str:
            starting.read()  # until its end, which any fork of this process sees too
            if not ((home / "address").exists() and (home / "address").read_text()):  # empty on a full disk
                raise ClusterError("Ray did not start. The logs in .chordae/logs may say why.")
            return (home / "address").read_text()

        yield address


@contextmanager
def _program(name: str, settings: Mapping[str, str], descriptor: int, *more: int) -> Iterator[Any]:
    """Its input closes if this process dies. It has a group of its own, which Ctrl-C does not reach."""
    with psutil.Popen(
        [sys.executable, "-P", "-m", f"chordae.cluster.{name}", *map(str, (descriptor, *more))],
        env={**os.environ, **settings},
        stdin=subprocess.PIPE,
        bufsize=0,
        pass_fds=[descriptor],
        process_group=0,
        umask=0o077,  # what Ray spills or logs may be patients' data
    ) as program:
        try:
            yield program
        finally:
            _kill_with_descendants(program)


def _kill_with_descendants(root: psutil.Process) -> None:
    """Ray holds nothing worth keeping, and its own shutdown takes over a second."""
    with suppress(psutil.NoSuchProcess):
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.NoSuchProcess):
                process.kill()
