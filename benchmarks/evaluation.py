"""Times the patient bootstrap and `chordae evaluate` beside scikit-learn, rapidstats and an earlier commit.

The cohort is synthetic, with the size and prevalences of EchoNext-Mini's external validation in MIMIC-IV.
CPU seconds are summed over threads and processes. The two baselines run a few resamples and are scaled up.
The scikit-learn loop has one thread, so the command is also timed on one core. Every table and every word of
each report must match the earlier commit's. `--tenfold` also runs the command on ten times the patients.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import rapidstats
from scipy.special import expit, softmax
from sklearn.metrics import average_precision_score, roc_auc_score

from chordae.evaluation.bootstrap import bootstrap_roc
from chordae.evaluation.resampling import Bootstrap, Ranking
from shared.versions import CURRENT, Version, earlier_version

PATIENTS, RESAMPLES, BASELINE_RESAMPLES = 45_878, 2000, 25
PREVALENCES = (0.16, 0.224, 0.051, 0.015, 0.088, 0.103, 0.016, 0.058, 0.006, 0.108, 0.127, 0.472)
SUBGROUPS = ("sex", "age", "race", "setting")
TARGET = 100  # times the loop


def people(patients: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {
        "patient_id": np.arange(patients),
        "sex": rng.choice(["F", "M"], patients),
        "age": rng.normal(66, 16, patients).round(),
        "race": rng.choice(list("ABCDEF"), patients, p=[0.69, 0.13, 0.05, 0.03, 0.04, 0.06]),
        "setting": rng.choice(["emergency", "inpatient", "outpatient"], patients),
    }


def cohort(patients: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    columns = people(patients, rng)
    for index, prevalence in enumerate(PREVALENCES):
        y = rng.random(patients) < prevalence
        columns[f"y_label{index}"] = y.astype(int)
        columns[f"p_label{index}"] = expit(1.15 * (rng.normal(size=patients) + 1.15 * y) - 0.66).round(6)
    return pd.DataFrame(columns)


def one_label(patients: int) -> dict[str, pd.DataFrame]:
    """A table for each task."""
    rng, names = np.random.default_rng(1), ["none", "mild", "moderate", "severe"]
    grade, number = rng.integers(4, size=patients), rng.normal(55, 10, patients).round(1)
    seen = grade + rng.normal(size=patients)
    scores = softmax(-((np.arange(4) - seen[:, None]) ** 2) / 2, axis=1).round(6)
    classes = {"y_mr": np.array(names)[grade]} | {
        f"p_mr_{n}": p for n, p in zip(names, scores.T, strict=True)
    }
    tasks = {
        "binary": {"y_mr": (grade > 1).astype(int), "p_mr": expit(seen - 1.5).round(6)},
        "classes": classes,
        "grades": classes | {"grades_mr": ", ".join(names)},
        "number": {"y_ef": number, "estimate_ef": number + rng.normal(0, 5, patients)},
        "masks": {"dice": rng.beta(20, 2, patients)},
    }
    return {task: pd.DataFrame(people(patients, rng) | columns) for task, columns in tasks.items()}


Labels = list[tuple[np.ndarray, np.ndarray]]


def with_chordae(labels: Labels, resamples: int) -> np.ndarray:
    patient = np.arange(len(labels[0][0]), dtype=np.int32)
    rankings = [Ranking.of(y, score, patient, 0.9) for y, score in labels]
    found = Bootstrap(len(patient), resamples).resampled(rankings)
    return np.array([(figures["auroc"], figures["auprc"]) for figures in found])


def with_scikit_learn(labels: Labels, resamples: int) -> np.ndarray:
    rng, found = np.random.default_rng(0), np.empty((len(labels), 2, resamples))
    for resample in range(resamples):
        rows = rng.integers(PATIENTS, size=PATIENTS)
        for index, (y, score) in enumerate(labels):
            drawn = y[rows], score[rows]
            found[index, :, resample] = roc_auc_score(*drawn), average_precision_score(*drawn)
    return found


def with_rapidstats(labels: Labels, resamples: int) -> None:
    bootstrap = rapidstats.Bootstrap(iterations=resamples, seed=0)
    for y, score in labels:
        bootstrap.roc_auc(y, score)
        bootstrap.average_precision(y, score)


class Cost(NamedTuple):
    clock: float
    cpu: float
    gigabytes: float = np.nan  # at the peak of the largest process


def timed(work: Callable[..., object], *arguments: object, scale: float = 1, **options: object) -> Cost:
    clock, cpu = time.perf_counter(), time.process_time()
    work(*arguments, **options)
    return Cost(scale * (time.perf_counter() - clock), scale * (time.process_time() - cpu))


def median(costs: list[Cost]) -> Cost:
    return Cost(*np.median(costs, axis=0))


def saved(frame: pd.DataFrame, path: Path) -> Path:
    frame.to_csv(path, index=False)
    return path


def output_of(version: Version, table: Path) -> Path:
    return table.with_suffix("") / version.name


def command(version: Version, table: Path) -> Cost:
    arguments = ["evaluate", table, "--out", output_of(version, table), *(f"--by={by}" for by in SUBGROUPS)]
    started, chordae = time.perf_counter(), Path(sys.executable).with_name("chordae")
    process = subprocess.Popen([chordae, *arguments], stdout=subprocess.DEVNULL, env=version.environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{version.name}: chordae evaluate failed")
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, gigabytes)


def require_same_results(earlier: Version, table: Path) -> None:
    folders = [output_of(version, table) for version in (earlier, CURRENT)]
    for name in {path.name for folder in folders for path in folder.glob("*.csv")}:
        before, now = (pd.read_csv(folder / name) for folder in folders)
        pd.testing.assert_frame_equal(now, before, rtol=1e-9, atol=1e-11, obj=f"{table.stem}: {name}")
    pages = ((folder / "report.html").read_text(encoding="utf-8") for folder in folders)
    if len({re.sub('base64,[^"]*', "", page) for page in pages}) > 1:  # without the charts
        raise SystemExit(f"{table.stem}: the reports' text differs")


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def show(name: str, cost: Cost, against: Cost | None = None, remark: str = "") -> None:
    ratios = f"{against.clock / cost.clock:>9.1f}{against.cpu / cost.cpu:>9.1f}" if against else ""
    print(f"  {name:<46}{cost.clock:>9.1f}{cost.cpu:>9.1f}{ratios}  {remark}".rstrip(), flush=True)


def heading(title: str) -> None:
    print(f"{title}\n{'':<48}{'clock, s':>9}{'CPU, s':>9}{'× clock':>9}{'× CPU':>9}")


def twelve_labels(earlier: Version, folder: Path) -> None:
    table = saved(frame := cohort(PATIENTS), folder / "twelve.csv")
    labels = [
        (frame[f"y_label{i}"].to_numpy(bool), frame[f"p_label{i}"].to_numpy())
        for i in range(len(PREVALENCES))
    ]
    # Both draw the same resamples, so this shows that they do the same work. It also compiles.
    np.testing.assert_allclose(with_chordae(labels, 2), with_scikit_learn(labels, 2), rtol=1e-10)
    # Before rapidstats, since a child's peak memory starts at its parent's.
    before, commands, loops, scale = command(earlier, table), [], [], RESAMPLES / BASELINE_RESAMPLES
    for _ in range(3):  # in turn, since the machine's speed drifts
        commands.append(command(CURRENT, table))
        loops.append(timed(with_scikit_learn, labels, BASELINE_RESAMPLES, scale=scale))
    require_same_results(earlier, table)
    now, loop = median(commands), median(loops)

    heading(
        f"chordae evaluate: {PATIENTS:,} patients, 12 labels, 4 subgroup columns, {RESAMPLES:,} resamples"
    )
    show(f"scikit-learn, AUROC and AUPRC (scaled from {BASELINE_RESAMPLES})", loop)
    show(f"the command at {earlier.name}", before, loop, f"{before.gigabytes:.2f} GB")
    show("the command", now, loop, f"{now.gigabytes:.2f} GB; target: {TARGET} times")
    if hasattr(os, "sched_setaffinity"):
        with one_core():
            show("the command, on one core as the loop is", command(CURRENT, table), loop)
        require_same_results(earlier, table)
    if "--tenfold" in sys.argv:
        larger = command(CURRENT, saved(cohort(10 * PATIENTS), folder / "tenfold.csv"))
        show(f"the command, {10 * PATIENTS:,} patients", larger, remark=f"{larger.gigabytes:.2f} GB")

    heading("AUROC and AUPRC alone, against the same loop")
    with_rapidstats(labels[:1], 2)
    peer = timed(with_rapidstats, labels, 4 * BASELINE_RESAMPLES, scale=scale / 4)
    show(f"rapidstats (scaled from {4 * BASELINE_RESAMPLES})", peer, loop)
    show("chordae", timed(with_chordae, labels, RESAMPLES), loop)
    y, score = (values[:101] for values in labels[-1])
    million = timed(bootstrap_roc, y, score, np.arange(101), resamples=10**6)
    show("chordae: 101 patients, 1,000,000 resamples", million)


def each_task(earlier: Version, folder: Path) -> None:
    heading(f"chordae evaluate: one label and 4 subgroup columns, against {earlier.name}")
    for patients in (100, PATIENTS):
        for task, frame in one_label(patients).items():
            table = saved(frame, folder / f"{task}-{patients}.csv")
            before, now = command(earlier, table), command(CURRENT, table)
            require_same_results(earlier, table)
            show(f"{task}, {patients:,} patients", now, before)


def main() -> None:
    with earlier_version() as earlier, tempfile.TemporaryDirectory() as name:
        table = saved(one_label(100)["grades"], (folder := Path(name)) / "compiling.csv")
        for version in (earlier, CURRENT):  # grades use every kernel, which Numba compiles once
            command(version, table)
        twelve_labels(earlier, folder)
        each_task(earlier, folder)
    print(f"Every table, and the text of every report, matches that of {earlier.name}.")


if __name__ == "__main__":
    main()
