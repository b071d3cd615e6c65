"""One use of chordae, which can be made through its command or through its function."""

import io
import os
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import typer

import chordae
from chordae.cli.app import app

_DECISIONS = {3, 4, 5, 20, 21, 22, 23}  # the statuses of the gate and of drift, which are no failures
_LONGEST_START = 120  # seconds, for a server


def _commands(group: object, words: tuple[str, ...] = ()) -> dict[str, tuple[str, ...]]:
    if not hasattr(group, "commands"):
        name = "_".join(words)
        return {name if hasattr(chordae, name) else f"{name}_": words}
    found = (_commands(command, (*words, word)) for word, command in group.commands.items())
    return {name: line for each in found for name, line in each.items()}


COMMANDS = _commands(typer.main.get_command(app))  # the words of each, by its function's name
FUNCTIONS = {name: getattr(chordae, name) for name in chordae.__all__ if name.islower()}


def works_in_a_child(name: str) -> bool:
    """Such a function starts a process that does what the command does."""
    return FUNCTIONS[name].__code__.co_qualname.startswith("in_own_process")


def cpu_seconds() -> float:
    """Of this process, and of those that it has waited for."""
    return sum(os.times()[:4])


@dataclass(frozen=True)
class Call:
    name: str
    folder: Path  # where it runs
    arguments: tuple[object, ...] = ()
    options: dict[str, object] = field(default_factory=dict)

    def as_command(self, clock: Callable[[], float] = time.perf_counter) -> float:
        line = [Path(sysconfig.get_path("scripts"), "chordae"), *COMMANDS[self.name], *self.arguments]
        for name, value in self.options.items():
            line.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
        return self._in_a_process(line, clock)

    def as_function(self, clock: Callable[[], float] = time.perf_counter) -> float:
        if "port" in self.options:  # a server, which never returns
            code = f"import chordae; chordae.{self.name}(*{self.arguments!r}, **{self.options!r})"
            return self._in_a_process([sys.executable, "-c", code], clock)
        with chdir(self.folder), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            started = clock()
            FUNCTIONS[self.name](*self.arguments, **self.options)
            return clock() - started

    def _in_a_process(self, line: list[object], clock: Callable[[], float]) -> float:
        """Until it ends. A server is stopped as soon as it answers."""
        started, port = clock(), self.options.get("port")
        with subprocess.Popen(
            list(map(str, line)), cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            if answered := port and _answers(port, process):
                seconds = clock() - started
            if port:
                process.send_signal(signal.SIGINT)
            output = process.communicate()[0].decode()
        if not (answered if port else process.returncode in {0, *_DECISIONS}):
            raise SystemExit(f"{' '.join(map(str, line))} failed in {self.folder}:\n{output[-3000:]}")
        return seconds if answered and clock is not cpu_seconds else clock() - started


def _answers(port: object, server: subprocess.Popen[bytes]) -> bool:
    deadline, direct = time.monotonic() + _LONGEST_START, build_opener(ProxyHandler({}))
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(f"http://127.0.0.1:{port}/health", timeout=_LONGEST_START).close()
        except OSError:
            time.sleep(0.02)
        else:
            return True
    return False
