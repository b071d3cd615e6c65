"""The working tree beside an earlier commit, so that one run can time a command on both."""

import compileall
import io
import os
import subprocess
import sys
import sysconfig
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chordae.core.files import atomic_folder

EARLIER = os.environ.get("CHORDAE_BENCH_AGAINST", "065c901")
_ROOT = Path(__file__).parents[2]
_PACKAGES = ("platform", "pipelines", "feature_store")


@dataclass(frozen=True)
class Version:
    name: str
    root: Path

    @property
    def environment(self) -> dict[str, str]:
        """Both versions share the installed libraries."""
        return os.environ | {
            "PYTHONPATH": os.pathsep.join(str(self.root / package) for package in _PACKAGES),
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        }

    def chordae(self, *arguments: object, cwd: Path | None = None) -> float:
        """Runs the command, and returns its seconds by the clock."""
        return self.run(Path(sysconfig.get_path("scripts"), "chordae"), *arguments, cwd=cwd)

    def python(self, *arguments: object, cwd: Path | None = None) -> float:
        return self.run(sys.executable, *arguments, cwd=cwd)

    def run(self, *command: object, cwd: Path | None = None) -> float:
        started = time.perf_counter()
        done = subprocess.run(list(map(str, command)), cwd=cwd, env=self.environment, capture_output=True)
        if done.returncode:
            raise SystemExit(
                f"{self.name}: {command} failed:\n{(done.stdout + done.stderr).decode()[-3000:]}"
            )
        return time.perf_counter() - started


CURRENT = Version("this tree", _ROOT)


@contextmanager
def earlier_version() -> Iterator[Version]:
    """Its folder is kept, so that it keeps what Numba has compiled, as the working tree does."""
    commit = subprocess.check_output(["git", "rev-parse", EARLIER], cwd=_ROOT, text=True).strip()
    if not (folder := _ROOT / ".tools" / "earlier" / commit).exists():
        archive = subprocess.check_output(["git", "archive", commit, "Makefile", *_PACKAGES], cwd=_ROOT)
        with atomic_folder(folder) as draft, tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(draft, filter="data")
    for root in (folder, _ROOT):
        for package in _PACKAGES:
            compileall.compile_dir(root / package, quiet=1)
    yield Version(EARLIER, folder)
