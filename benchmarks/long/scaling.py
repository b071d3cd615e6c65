"""A whole study on the demo's cohort, and on ten times as many patients.

Every stage runs, but on frames of at most 64 pixels, and with one epoch, no search and no variants.
"""

import argparse
import inspect
import re
import shutil
import subprocess
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from chordae.pipeline import find_pipeline
from chordae.study.loading import load_study
from chordae.study.workspace.presets import commented_yaml

CHORDAE = Path(sysconfig.get_path("scripts"), "chordae")


def shorten(params: Path, name: str) -> None:
    studies = commented_yaml().load(params)
    study, recipe = studies[name], load_study(params, name).recipe({})
    study["model"] = recipe.model.model_dump(mode="json")
    study["train"] = recipe.train.model_dump(mode="json") | {"epochs": 1, "warmup_epochs": 0}
    study["search"], study["variants"], study["evaluate"]["contrasts"] = {}, {}, []
    if study["prepare"].get("size", 0) > 64:
        study["prepare"]["size"] = 64
    if study.get("pretrain"):
        study["pretrain"].update(epochs=1, warmup_epochs=0)
    commented_yaml().dump(studies, params)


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
    patients = factor * inspect.signature(synthesise).parameters["patients"].default
    subprocess.run([CHORDAE, "init", root, "--pipeline", name], check=True, stdout=subprocess.DEVNULL)
    if factor > 1:
        shutil.rmtree(root / "data" / name)
        synthesise(root / "data" / name, patients=patients)
    shorten(root / "params.yaml", name)
    print(f"{name:<10} {patients:>5} patients: {run(root)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*", default=["lung-mil", "echo-hmil", "ecg-shd", "echo-seg"])
    parser.add_argument("--factors", nargs="+", type=int, default=[1, 10])
    options = parser.parse_args()
    for name in options.pipelines:
        for factor in options.factors:
            with tempfile.TemporaryDirectory() as scratch:
                measure(name, factor, Path(scratch))
