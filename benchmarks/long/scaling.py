"""A small study on the demo's cohort, and on ten times as many patients."""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from chordae.pipeline import find_pipeline

sys.path.insert(0, str(Path(__file__).parents[1]))
from shared.small_study import PIPELINES, shorten, usual_patients

CHORDAE = Path(sysconfig.get_path("scripts"), "chordae")


def run(root: Path) -> str:
    """CPU time and memory are those of all its processes. Memory leaves out pages of files."""
    started, peak, used = time.monotonic(), 0, {}
    with (
        (root.parent / "output").open("w+") as output,
        psutil.Popen([CHORDAE, "run"], cwd=root, stdout=output) as study,
    ):
        while study.poll() is None:
            held = 0
            with suppress(psutil.NoSuchProcess):
                for process in (study, *study.children(recursive=True)):
                    used[process.pid], memory = sum(process.cpu_times()[:2]), process.memory_info()
                    held += memory.rss - memory.shared
            peak = max(peak, held)
            time.sleep(0.5)
        assert study.returncode == 0
        output.seek(0)
        stages = ", ".join(" ".join(each) for each in re.findall(r"(\w+) +(\d+) s  ", output.read()))
    seconds = time.monotonic() - started
    return f"{seconds:4.0f} s, {sum(used.values()):4.0f} CPU s, {peak / 2**30:.1f} GiB ({stages})"


def measure(name: str, factor: int, scratch: Path) -> None:
    root, synthesise = scratch / "my étude", find_pipeline(name).synthesise.load()
    patients = factor * usual_patients(name)
    subprocess.run([CHORDAE, "init", root, "--pipeline", name], check=True, stdout=subprocess.DEVNULL)
    if factor > 1:
        shutil.rmtree(root / "data" / name)
        synthesise(root / "data" / name, patients=patients)
    shorten(root / "params.yaml", name)
    print(f"{name:<10} {patients:>5} patients: {run(root)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*", default=PIPELINES)
    parser.add_argument("--factors", nargs="+", type=int, default=[1, 10])
    options = parser.parse_args()
    for name in options.pipelines:
        for factor in options.factors:
            with tempfile.TemporaryDirectory() as scratch:
                measure(name, factor, Path(scratch))
