"""The `small` presets on real data, from `init` and `run` alone, and the peers on the same splits and cores.

    python benchmarks/long/real_data.py DATA OUT [table] [warm-start] [peers]

DATA is the folder of the tests' real data. Every run is kept in OUT and is made once, so the script can be
stopped and started again. It uses the cores that it is given, as by `taskset`. A study's name, such as
`pocus`, gives its rows of the table alone.
"""

import argparse
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from kept_runs import KeptRuns, Run
from peer_runs import STRUCTURES, run_peer
from ptbxl_manifest import write_manifest

import chordae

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
PREDICTIONS = "predictions/predictions.csv"
COMPARED = {
    "masks": [*((name, "dice") for name in STRUCTURES), ("cavity", "hd95_mm")],
    "age": [("age", "mae")],
}


def study(runs: KeptRuns, name: str, minutes: float) -> Run:
    pipeline, dataset, place, labels = STUDIES[name]
    options = ["--pipeline", pipeline, "--dataset", dataset, "--data", runs.located(place)]
    options += ["--minutes", minutes, *(f"--label={label}" for label in labels)]
    return runs.init_and_run(f"{name}-{minutes:g}", *options)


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


def comparison(first: Run, second: pd.DataFrame) -> pd.DataFrame:
    """Differences are the first's figure less the second's, paired by patient."""
    return chordae.compare(first.table(PREDICTIONS).filter(second.columns), second).comparison


def table(runs: KeptRuns, minutes: float, names: Container[str] = STUDIES) -> Iterator[list[str]]:
    yield ["Task", "chordae (95% interval)", "Target", "Minutes"]
    for task, name, label, metric, target in ROWS:
        if name in names:
            run = study(runs, name, minutes)
            yield [task, interval(row_of(metrics_of(run), label, metric)), target, f"{run.minutes:.1f}"]


def warm_start(runs: KeptRuns, minutes: float) -> Iterator[list[str]]:
    manifest = write_manifest(runs.located("ptbxl"), runs.out / "ptbxl.csv")
    options = ["--pipeline", "ecg-shd", "--data", manifest, "--label", "age", "--minutes", minutes]
    alone = runs.init_and_run(f"alone-{minutes:g}", *options)
    source = study(runs, "age", minutes).folder
    warm = runs.init_and_run(f"warm-{minutes:g}", *options, "--start-from", source)
    yield ["Age, from 100 patients of PTB-XL", "MAE on all the others (95% interval)", "Minutes"]
    for title, run in (("Trained on them alone", alone), ("Started from the Chapman model", warm)):
        yield [title, interval(row_of(metrics_of(run), "age", "mae")), f"{run.minutes:.1f}"]
    gain = row_of(comparison(warm, alone.table(PREDICTIONS)), "age", "mae")
    yield ["Paired difference", interval(gain, "difference"), ""]


def peers(runs: KeptRuns, minutes: float) -> Iterator[list[str]]:
    yield ["Peer", "Minutes", "Figure", "Its own", "chordae in half the time", "chordae in equal time"]
    for rival, (name, script) in RIVALS.items():
        ours = [study(runs, name, minutes / 2), study(runs, name, minutes)]
        taken, theirs = run_peer(runs, script, minutes, ours[0])
        compared = [comparison(run, theirs) for run in ours]
        for label, metric in COMPARED[name]:
            rows = [row_of(each, label, metric) for each in compared]
            cells = [
                f"{row['a']:.4g} in {run.minutes:.1f}: {interval(row, 'difference')}"
                for row, run in zip(rows, ours, strict=True)
            ]
            yield [rival, f"{taken:.1f}", f"{label}, {metric}", f"{rows[0]['b']:.4g}", *cells]


WHOLE = {"table": table, "warm-start": warm_start, "peers": peers}
PARTS = WHOLE | {name: partial(table, names=[name]) for name in STUDIES}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", default=list(WHOLE))
    parser.add_argument("--minutes", type=float, default=30)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    kept = KeptRuns(given.data.resolve(), given.out.resolve())
    for part in [PARTS[name] for name in given.parts]:
        header, *rows = part(kept, given.minutes)
        print(*(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), "", sep="\n")
