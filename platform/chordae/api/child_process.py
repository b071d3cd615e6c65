"""Calls a function in a new Python process, and relays what it prints.

Ray, DVC and DeepSpeed take over a process: its signals, descriptors, logging and working folder. A new one
also reads the user's own code as it is now, and not as a notebook first imported it.
"""

import codecs
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import IO, Any

from chordae.api.host_state import host_preserved
from chordae.core.environment import RELAYED, configure_process
from chordae.core.errors import ClusterError, InputError, StageError, ending_of
from chordae.core.garbage import collect_seldom

_POLL_SECONDS = 0.1


def call_in_child(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    ours, theirs = Pipe()
    with ours, theirs, _start(theirs) as child:
        theirs.close()
        try:
            with suppress(ConnectionError):  # it died as it started, and its output says why
                ours.send((function, arguments))
            result, error = _relay(child, ours)
        except BaseException:
            _interrupt(child, ours)
            raise
    if error:
        raise error
    if (status := child.returncode) and result is None:
        raise ClusterError(f"the process for chordae.{function.__name__} {ending_of(status)}.")
    return result


def _start(connection: Connection) -> subprocess.Popen[bytes]:
    """A terminal is handed on, for progress bars. In a session of its own, it gets each Ctrl-C once."""
    stdout, stderr = (
        None if stream is original and stream and stream.isatty() else subprocess.PIPE
        for stream, original in ((sys.stdout, sys.__stdout__), (sys.stderr, sys.__stderr__))
    )
    relayed = {RELAYED: "1"} if stderr else {}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(connection.fileno())],
        env=os.environ | relayed | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        pass_fds=[connection.fileno()],
        start_new_session=True,
    )


def _relay(child: subprocess.Popen[bytes], connection: Connection) -> tuple[Any, Exception | None]:
    """Until the child has ended, and not until its pipes close, which a process that it left could delay."""
    decoder = codecs.getincrementaldecoder("utf-8")
    pipes: dict[IO[bytes] | None, IO[str]] = {child.stdout: sys.stdout, child.stderr: sys.stderr}
    streams = {pipe.fileno(): (stream, decoder("replace")) for pipe, stream in pipes.items() if pipe}
    answer, watched = (None, None), [connection.fileno(), *streams]
    while True:
        has_ended = child.poll() is not None
        ready = wait(watched, timeout=0 if has_ended else _POLL_SECONDS)
        if has_ended and not ready:
            return answer
        for descriptor in filter(ready.__contains__, list(watched)):
            if descriptor not in streams:
                watched.remove(descriptor)
                with suppress(EOFError, ConnectionError), host_preserved():  # unpickling imports modules
                    answer = connection.recv()
            elif chunk := os.read(descriptor, 2**16):
                stream, text = streams[descriptor]
                print(text.decode(chunk), end="", file=stream, flush=True)
            else:
                watched.remove(descriptor)


def _interrupt(child: subprocess.Popen[bytes], connection: Connection) -> None:
    """As Ctrl-C would, so that it keeps what is finished. A second interrupt kills it."""
    with suppress(ProcessLookupError):
        try:
            os.killpg(child.pid, signal.SIGINT)
            _relay(child, connection)
        except BaseException:
            os.killpg(child.pid, signal.SIGKILL)
            raise


def _answer(connection: Connection) -> None:
    configure_process()
    collect_seldom()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # the caller may ignore it
    function, arguments = connection.recv()
    threading.Thread(target=_end_with_the_caller, args=[connection], daemon=True).start()
    try:
        connection.send((function(**arguments), None))
    except (InputError, StageError, ClusterError) as error:
        connection.send((None, error))
    except Exception:  # which might not survive pickling, and would lose its traceback
        connection.send(
            (None, RuntimeError(f"chordae.{function.__name__} failed:\n{traceback.format_exc()}"))
        )


def _end_with_the_caller(connection: Connection) -> None:
    """Nothing more is sent, so the connection becomes readable only if the caller dies."""
    connection.poll(None)
    os.killpg(0, signal.SIGINT)


if __name__ == "__main__":
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    try:
        _answer(Connection(descriptor))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
