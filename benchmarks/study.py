"""A small study from `init` to its report, or the demo, by the clock, beside an earlier commit."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from shared.small_study import PIPELINES, shorten
from shared.versions import CURRENT, Version, earlier_version

_DEMO_FILES = ("params.yaml", "dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore")
Work = Callable[[Version, Path], float]  # in a new folder. Returns its seconds


def small_study(pipeline: str) -> Work:
    def work(version: Version, root: Path) -> float:
        seconds = version.chordae("init", root, "--pipeline", pipeline)
        shorten(root / "params.yaml", pipeline)
        return seconds + version.chordae("run", cwd=root)

    return work


def demo(version: Version, root: Path) -> float:
    """As each version's Makefile runs it."""
    (root / ".dvc").mkdir(parents=True)
    for name in _DEMO_FILES:
        shutil.copyfile(CURRENT.root / name, root / name)
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    recipe = re.search(r"bin/chordae (.*) \$\(STUDY\)", (version.root / "Makefile").read_text())
    assert recipe
    return version.chordae(*recipe[1].split(), cwd=root)


def once_compiled(work: Work, version: Version, root: Path) -> float:
    """Numba compiles once for each installation, so a run in which it did so is repeated."""
    before = set(version.root.glob("p*/**/*.nbc"))
    seconds = work(version, root)
    if set(version.root.glob("p*/**/*.nbc")) == before:
        return seconds
    shutil.rmtree(root)
    return work(version, root)


def largest_difference(earlier: pd.DataFrame, current: pd.DataFrame) -> float:
    """Infinite where the texts, the shapes or the missing values differ."""
    numbers = earlier.select_dtypes("number").columns
    if not (
        earlier.isna().equals(current.isna())
        and earlier.drop(columns=numbers).equals(current.drop(columns=numbers))
    ):
        return np.inf
    return float((earlier[numbers] - current[numbers]).abs().fillna(0).max(axis=None))


def differences(study: str, *roots: Path) -> str:
    results = [root / "results" / study for root in roots]
    predictions = (pd.read_parquet(each / "predictions" / "predictions.parquet") for each in results)
    metrics = (pd.DataFrame([json.loads((each / "metrics.json").read_bytes())]) for each in results)
    return f"predictions {largest_difference(*predictions):.1g}, metrics {largest_difference(*metrics):.1g}"


def compare(title: str, work: Work, studies: Sequence[str], target: float, earlier: Version) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        roots = Path(scratch, "earlier"), Path(scratch, "current")
        before, now = map(once_compiled, (work, work), (earlier, CURRENT), roots)
        print(
            f"{title}: {before:.1f} s at {earlier.name}, {now:.1f} s now: "
            f"{before / now:.2f} times as fast (target {target:g})"
        )
        for study in studies:
            print(f"  {study}: largest difference in {differences(study, *roots)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*", default=PIPELINES, help="default: %(default)s")
    parser.add_argument("--demo", action="store_true", help="the four studies of `make demo` instead")
    options = parser.parse_args()
    with earlier_version() as earlier:
        if options.demo:
            compare("The demo", demo, PIPELINES, 2, earlier)
        else:
            for name in options.pipelines:
                compare(f"A small study of {name}", small_study(name), [name], 2.5, earlier)
