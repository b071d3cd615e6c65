"""A cross-validated lung-mil study against a held-out one, from `init` to the report, with empty stores.

Arguments go to `chordae init`, such as `--dataset covid-blues --data DIR`. The default cohort is synthetic.
"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from chordae.core.console import say

CHORDAE = Path(sys.executable).with_name("chordae")


class Cost(NamedTuple):
    wall: float
    cpu: float  # of every process, Ray's included
    encoded: int


def cpu_seconds(command: list[str | Path], folder: Path) -> float:
    """By polling, since nothing waits for Ray's workers, and so no parent is charged for them."""
    used: dict[int, float] = {}
    with (folder / "output").open("w") as output:
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                for each in (process, *process.children(recursive=True)):
                    used[each.pid] = sum(each.cpu_times()[:2])
            time.sleep(1)
    if process.returncode:
        sys.exit((folder / "output").read_text())
    return sum(used.values())


def cost_of(options: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        start, root = time.perf_counter(), Path(scratch, "study")
        cpu = cpu_seconds([CHORDAE, "init", root, "--pipeline", "lung-mil", *options], root.parent)
        cpu += cpu_seconds([CHORDAE, "run"], root)
        say(output := (root / "output").read_text())
        encoded = sum(map(int, re.findall(r"(\d+) of \d+ recordings encoded", output)))
        return Cost(time.perf_counter() - start, cpu, encoded)


if __name__ == "__main__":
    costs = {split: cost_of([*sys.argv[1:], "--split", split]) for split in ("held-out", "cross-validation")}
    for split, cost in costs.items():
        say(f"{split:<17} {cost.wall:5.0f} s, {cost.cpu:5.0f} CPU s, {cost.encoded} recordings encoded")
    held_out, nested = costs.values()
    say(f"Ratio: {nested.wall / held_out.wall:.2f} in wall time, {nested.cpu / held_out.cpu:.2f} in CPU time")
