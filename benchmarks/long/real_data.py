"""The `small` presets on real data, from `init` and `run` alone, and the peers on the same splits and cores.

    python benchmarks/long/real_data.py DATA OUT [table] [peers] [warm-start]

DATA is the folder of the tests' real data. Every run is kept in OUT and is made once, so the script can be
stopped and started again. It uses the cores that it is given, as by `taskset`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK
from scipy import ndimage

import chordae
from chordae.core.console import say
from chordae.evaluation.overlap import frame_metrics

PEERS = Path(__file__).with_name("peers")
CORES = len(os.sched_getaffinity(0))
STRUCTURES = {"cavity": 1, "myocardium": 2, "atrium": 3}
# By name: the pipeline, the data set, where it is in DATA, and its labels.
STUDIES = {
    "triage": ("echo-hmil", "camus", "camus-224", []),
    "fraction": ("echo-hmil", "camus", "camus-224", ["ef"]),
    "masks": ("echo-seg", "camus", "camus-224", list(STRUCTURES)),
    "pocus": ("lung-mil", "manifest", "pocus/manifest.csv", ["diagnosis"]),
    "pcr": ("lung-mil", "covid-blues", "covid-blues", []),
    "severity": ("lung-mil", "covid-blues", "covid-blues", ["severity:grades"]),
    "age": ("ecg-shd", "physionet-challenge", "chapman", ["age"]),
}
# The task, the study, the label and the metric, and the target.
ROWS = [
    ("CAMUS, ejection fraction under 50%: AUROC", "triage", "abnormal", "auroc", "0.85"),
    ("CAMUS, ejection fraction: MAE", "fraction", "ef", "mae", "under 7"),
    ("CAMUS, cavity: Dice", "masks", "cavity", "dice", "0.943"),
    ("CAMUS, cavity: HD95, mm", "masks", "cavity", "hd95_mm", "under 3.29"),
    ("CAMUS, myocardium: Dice", "masks", "myocardium", "dice", "0.885"),
    ("CAMUS, atrium: Dice", "masks", "atrium", "dice", "0.925"),
    ("Ejection fraction from the masks: lower limit", "masks", "ef_percent", "loa_lower", "over −11"),
    ("Ejection fraction from the masks: upper limit", "masks", "ef_percent", "loa_upper", "under 11"),
    ("POCUS, three classes: balanced accuracy", "pocus", "diagnosis", "balanced_accuracy", "0.82"),
    ("COVID-BLUES, PCR result: AUROC", "pcr", "cov_test", "auroc", "0.72"),
    ("COVID-BLUES, severity: Spearman", "severity", "severity", "spearman", "0.45"),
    ("Chapman, age: MAE", "age", "age", "mae", "under 8.5"),
]
# By name: the study whose split it gets, and its script.
RIVALS = {
    "ResNet-18 U-Net": ("masks", ["unets.py", "resnet18"]),
    "MONAI U-Net": ("masks", ["unets.py", "monai"]),
    "nnU-Net 2D": ("masks", ["nnunet.py"]),
    "torch_ecg": ("age", ["ecg_network.py"]),
}
COMPARED = {
    "masks": [*((name, "dice") for name in STRUCTURES), ("cavity", "hd95_mm")],
    "age": [("age", "mae")],
}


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


def once(name: str, work: Callable[[Path], object]) -> Run:
    """`work` makes the folder that it is given. One that was cut short starts again, to be timed whole."""
    folder = OUT / f"{name}-on-{CORES}"
    if not (clock := folder.with_name(f"{folder.name}.minutes")).exists():
        shutil.rmtree(folder, ignore_errors=True)
        start = time.perf_counter()
        work(folder)
        clock.write_text(str((time.perf_counter() - start) / 60))
    return Run(folder, float(clock.read_text()))


def init_and_run(name: str, *options: object) -> Run:
    def work(folder: Path) -> None:
        command = Path(sys.executable).with_name("chordae")
        subprocess.run([command, "init", folder, *map(str, options)], check=True, stdout=sys.stderr)
        subprocess.run([command, "run"], cwd=folder, check=True, stdout=sys.stderr)

    return once(name, work)


def study(name: str, minutes: float) -> Run:
    pipeline, dataset, place, labels = STUDIES[name]
    options = ["--pipeline", pipeline, "--dataset", dataset, "--data", located(place), "--minutes", minutes]
    return init_and_run(f"{name}-{minutes:g}", *options, *(f"--label={label}" for label in labels))


def located(place: str) -> Path:
    if not (archive := DATA / f"{place}.tar.xz").exists():
        return DATA / place
    if not (OUT / place).exists():
        shutil.unpack_archive(archive, OUT, filter="data")
    return OUT / place


def interval(row: pd.Series, value: str = "value") -> str:
    digits = 3 if abs(row["upper"] - row["lower"]) < 0.6 and abs(row[value]) < 1 else 2
    return "{:.{n}f} ({:.{n}f} to {:.{n}f})".format(*row[[value, "lower", "upper"]], n=digits)


def row_of(table: pd.DataFrame, label: str, metric: str) -> pd.Series:
    whole = table.query("subgroup == 'all'") if "subgroup" in table else table
    return whole[(whole["label"] == label) & (whole["metric"] == metric)].iloc[0]


def metrics_of(run: Run) -> pd.DataFrame:
    """The report's, and for masks those of the ejection fraction that they give."""
    metrics = run.table("report/metrics.csv")
    if not (run.results / "predictions/series.csv").exists():
        return metrics
    measured = run.table("predictions/examinations.csv")
    names = {"reference_ef_percent": "y_ef_percent", "ef_percent": "estimate_ef_percent"}
    return pd.concat(
        [metrics, chordae.evaluate(measured[["patient_id", *names]].rename(columns=names)).metrics]
    )


def table() -> Iterator[list[str]]:
    yield ["Task", "chordae (95% interval)", "Target", "Minutes"]
    for task, name, label, metric, target in ROWS:
        run = study(name, MINUTES)
        yield [task, interval(row_of(metrics_of(run), label, metric)), target, f"{run.minutes:.1f}"]


def peers() -> Iterator[list[str]]:
    """Differences are chordae's figure less the peer's, paired by patient."""
    yield ["Peer", "Minutes", "Figure", "Its own", "chordae in half the time", "chordae in equal time"]
    for rival, (name, script) in RIVALS.items():
        ours = [study(name, MINUTES / 2), study(name, MINUTES)]
        minutes, theirs = run_peer(rival, script, ours[0])
        compared = [
            chordae.compare(
                run.table("predictions/predictions.csv").filter(theirs.columns), theirs
            ).comparison
            for run in ours
        ]
        for label, metric in COMPARED[name]:
            rows = [row_of(each, label, metric) for each in compared]
            cells = [
                f"{row['a']:.4g} in {run.minutes:.1f}: {interval(row, 'difference')}"
                for row, run in zip(rows, ours, strict=True)
            ]
            yield [rival, f"{minutes:.1f}", f"{label}, {metric}", f"{rows[0]['b']:.4g}", *cells]


def run_peer(rival: str, script: list[str], ours: Run) -> tuple[float, pd.DataFrame]:
    """Its minutes and its predictions, from the very files and split that the study had."""
    cohort = ours.results / "split/cohort"
    cases = pd.read_parquet(cohort / "examinations.parquet").merge(
        pd.read_parquet(cohort / "recordings.parquet"), on="exam_id"
    )
    for column in cases.filter(["path", "mask_path"]):
        cases[column] = [ours.folder / "data" / ours.results.name / path for path in cases[column]]
    python, is_test = peers_python(), cases["split"] == "test"

    def work(folder: Path) -> None:
        folder.mkdir()
        labels = cases.filter(["mask_path", "age"])[~is_test]
        cases[["path", "split"]].join(labels).to_csv(folder / "cases.csv", index=False)
        arguments = ["cases.csv", "predicted.npy", str(MINUTES), *script[1:]]
        subprocess.run([python, PEERS / script[0], *arguments], cwd=folder, check=True, stdout=sys.stderr)

    run = once(f"{rival.replace(' ', '-')}-{MINUTES:g}", work)
    test, predicted = cases[is_test], np.load(run.folder / "predicted.npy")
    if predicted.ndim == 1:
        return run.minutes, test[["patient_id", "exam_id"]].assign(y_age=test["age"], estimate_age=predicted)
    frames = zip(test.itertuples(), predicted, strict=True)
    return run.minutes, pd.DataFrame(row for frame in frames for row in frame_rows(*frame))


def frame_rows(case: pd.Series, predicted: np.ndarray) -> Iterator[dict[str, object]]:
    """A peer gets the usual tidying too: only the largest part of each structure is kept."""
    truth = SimpleITK.ReadImage(case.mask_path)
    values, (across, down, *_) = SimpleITK.GetArrayFromImage(truth).squeeze(), truth.GetSpacing()
    for structure, value in STRUCTURES.items():
        parts, _ = ndimage.label(predicted == value)
        largest = parts == 1 + np.bincount(parts.ravel(), minlength=2)[1:].argmax()
        names = {
            "patient_id": case.patient_id,
            "view": case.view,
            "phase": case.phase,
            "structure": structure,
        }
        yield names | frame_metrics(largest, values == value, (down, across))


def peers_python() -> Path:
    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        wanted = [f"torch=={version('torch')}", "-r", PEERS / "requirements.txt"]
        subprocess.run([folder / "bin/pip", "install", "--quiet", *wanted], check=True)

    return once("peers", install).folder / "bin/python"


PARTS = {"table": table, "peers": peers}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--minutes", type=float, default=30)
    given = parser.parse_args()
    DATA, OUT, MINUTES = given.data.resolve(), given.out.resolve(), given.minutes
    OUT.mkdir(parents=True, exist_ok=True)
    for part in given.parts:
        header, *rows = PARTS[part]()
        say("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]) + "\n")
