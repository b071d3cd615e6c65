"""A program that imports the workers' code once, and forks a worker of a local Ray for each request.

A new interpreter would take seconds over those imports, for every launch of Ray Train and of Ray Tune.
"""

import gc
import json
import os
import pickle
import runpy
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from chordae.core.environment import variables
from chordae.core.forks import end_with_the_parent
from chordae.core.garbage import collect_seldom


def _warm_up() -> None:
    gc.disable()
    # A pool of threads would not survive a fork. Training sets its own number.
    with variables({"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}):
        try:
            pickle.load(sys.stdin.buffer)()
        except Exception:  # a worker that needs the same code will report it
            traceback.print_exc()
        import ray._private.workers.setup_worker  # noqa: F401
    gc.freeze()  # or each worker's collector would copy every page
    gc.enable()


def _fork_for_each_request(listener: socket.socket) -> socket.socket:
    """Returns only in a fork. The server ends when its input closes."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        request, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            return request
        request.close()
    os._exit(0)


def _leave_the_server(server: int) -> None:
    """Makes this fork what a process of Ray's own would be."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)  # Ray kills a finished worker's whole group
    end_with_the_parent(server)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(OSError):  # where memory runs out, a worker can be replaced and the driver cannot
        Path("/proc/self/oom_score_adj").write_text("1000")
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed()


def _work(request: socket.socket) -> None:
    """As Ray's `setup_worker`, but for its new interpreter."""
    from ray._private.runtime_env.context import RuntimeEnvContext
    from ray._private.utils import update_envs
    from ray._private.workers.setup_worker import parser

    arguments, environment = json.loads(request.makefile("rb").readline())
    request.sendall(b"forked")
    options, sys.argv = parser.parse_known_args(arguments)
    context = RuntimeEnvContext.deserialize(options.serialized_runtime_env_context or "{}")
    os.environ.update(environment)
    update_envs(context.env_vars)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    collect_seldom()
    _warm_up()
    server = os.getpid()
    with _fork_for_each_request(socket.socket(fileno=int(sys.argv[1]))) as connection:
        _leave_the_server(server)
        _work(connection)
