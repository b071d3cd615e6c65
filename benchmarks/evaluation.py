"""Times the patient bootstrap and `chordae evaluate` beside scikit-learn and rapidstats, in one run.

The cohort is synthetic, with the size and prevalences of EchoNext-Mini's external validation in MIMIC-IV.
Times are CPU seconds, summed over threads. The two baselines run a few resamples and are scaled up.
`--tenfold` also runs the command on ten times the patients, which takes minutes.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import rapidstats
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

from chordae.evaluation.bootstrap import bootstrap_roc
from chordae.evaluation.resampling import Bootstrap, Ranking

PATIENTS, RESAMPLES, BASELINE_RESAMPLES = 45_878, 2000, 25
PREVALENCES = (0.16, 0.224, 0.051, 0.015, 0.088, 0.103, 0.016, 0.058, 0.006, 0.108, 0.127, 0.472)
SUBGROUPS = ("sex", "age", "race", "setting")


def cohort(patients: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    columns = {
        "patient_id": np.arange(patients),
        "sex": rng.choice(["F", "M"], patients),
        "age": rng.normal(66, 16, patients).round(),
        "race": rng.choice(list("ABCDEF"), patients, p=[0.69, 0.13, 0.05, 0.03, 0.04, 0.06]),
        "setting": rng.choice(["emergency", "inpatient", "outpatient"], patients),
    }
    for index, prevalence in enumerate(PREVALENCES):
        y = rng.random(patients) < prevalence
        columns[f"y_label{index}"] = y.astype(int)
        columns[f"p_label{index}"] = expit(1.15 * (rng.normal(size=patients) + 1.15 * y) - 0.66).round(6)
    return pd.DataFrame(columns)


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


def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def command(frame: pd.DataFrame) -> tuple[float, float]:
    """The whole command's CPU seconds and peak gigabytes."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(table := Path(folder) / "predictions.csv", index=False)
        arguments = ["evaluate", table, "--out", folder, *(f"--by={column}" for column in SUBGROUPS)]
        process = subprocess.Popen(
            [Path(sys.executable).with_name("chordae"), *arguments], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("chordae evaluate failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def main() -> None:
    frame = cohort(PATIENTS)
    labels = [
        (frame[f"y_label{i}"].to_numpy(bool), frame[f"p_label{i}"].to_numpy())
        for i in range(len(PREVALENCES))
    ]
    # Both draw the same resamples, so this shows that they do the same work. It also compiles.
    np.testing.assert_allclose(with_chordae(labels, 2), with_scikit_learn(labels, 2), rtol=1e-10)
    # Before the baselines, since a child's peak memory starts at its parent's.
    commands = [command(cohort(PATIENTS * size)) for size in ((1, 10) if "--tenfold" in sys.argv else (1,))]
    with_rapidstats(labels[:1], 2)
    scale = RESAMPLES / BASELINE_RESAMPLES
    loop = scale * timed(with_scikit_learn, labels, BASELINE_RESAMPLES)

    def show(name: str, seconds: float, remark: str = "") -> None:
        print(f"  {name:<44}{seconds:>8.1f}  {remark or f'{loop / seconds:.1f} times the loop'}", flush=True)

    print(
        f"AUROC and AUPRC: {PATIENTS:,} patients, {len(labels)} labels, {RESAMPLES:,} resamples; CPU seconds"
    )
    show(f"scikit-learn loop (scaled from {BASELINE_RESAMPLES})", loop)
    show(
        f"rapidstats (scaled from {4 * BASELINE_RESAMPLES})",
        scale / 4 * timed(with_rapidstats, labels, 4 * BASELINE_RESAMPLES),
    )
    show("chordae", timed(with_chordae, labels, RESAMPLES))
    print("chordae evaluate, with every metric, four subgroup columns and the report")
    seconds, memory = commands[0]
    show(f"{PATIENTS:,} patients", seconds, f"{seconds / loop:.1%} of the loop's time, {memory:.2f} GB")
    for larger, memory in commands[1:]:
        show(f"{10 * PATIENTS:,} patients", larger, f"{larger / seconds:.1f} times as long, {memory:.2f} GB")
    print("AUROC and specificity at 90% sensitivity")
    y, score = (values[:101] for values in labels[-1])
    show(
        "101 patients, 1,000,000 resamples",
        timed(bootstrap_roc, y, score, np.arange(101), resamples=10**6),
        " ",
    )


if __name__ == "__main__":
    main()
