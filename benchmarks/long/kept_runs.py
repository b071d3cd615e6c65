"""Timed runs on real data, each made once and kept, so that a long benchmark can stop and start again."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Run:
    folder: Path
    minutes: float

    @property
    def results(self) -> Path:
        return next((self.folder / "results").iterdir())

    def table(self, name: str) -> pd.DataFrame:
        """The main variant's rows for the test split."""
        rows = pd.read_csv(self.results / name, dtype={"patient_id": str, "exam_id": str})
        return rows.query("variant == 'main' and split == 'test'")


@dataclass(frozen=True)
class KeptRuns:
    data: Path
    out: Path

    def once(self, name: str, work: Callable[[Path], object]) -> Run:
        """`work` makes the folder that it is given. If cut short, it starts again, to be timed whole."""
        folder = self.out / f"{name}-on-{CORES}"
        if not (clock := folder.with_name(f"{folder.name}.minutes")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            start = time.perf_counter()
            work(folder)
            clock.write_text(str((time.perf_counter() - start) / 60))
        return Run(folder, float(clock.read_text()))

    def init_and_run(self, name: str, *options: object) -> Run:
        def work(folder: Path) -> None:
            command = Path(sys.executable).with_name("chordae")
            subprocess.run([command, "init", folder, *map(str, options)], check=True, stdout=sys.stderr)
            subprocess.run([command, "run"], cwd=folder, check=True, stdout=sys.stderr)

        return self.once(name, work)

    def located(self, place: str) -> Path:
        if not (archive := self.data / f"{place}.tar.xz").exists():
            return self.data / place
        if not (self.out / place).exists():
            shutil.unpack_archive(archive, self.out, filter="data")
        return self.out / place
