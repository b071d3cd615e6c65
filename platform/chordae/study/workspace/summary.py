"""What `chordae run` prints at the end."""

import csv
import json
import math

from chordae.core.workspace import Workspace
from chordae.model.model_json import read_description
from chordae.study.params import Study
from chordae.tracking.last_publication import Publication


def summarise(workspace: Workspace, study: Study, publication: Publication) -> str:
    results = workspace.results(study.name)
    synthetic = read_description(results / "model")["synthetic"]
    with (results / "report" / "headlines.csv").open(newline="", encoding="utf-8-sig") as file:
        headlines = list(csv.DictReader(file))
    if len({row["label"] for row in headlines}) > 1:
        headlines = [row for row in headlines if row["split"] == "test"]
    searched = len(json.loads((results / "tune" / "trials.json").read_bytes())) > 1
    development = "out of fold; biased by the search" if searched else "out of fold"
    tested = ", cross-validated" * study.split.cross_validates
    lines = [f"\n{study.name}{' (synthetic cohort)' if synthetic else ''}"]
    for row in sorted(headlines, key=lambda row: row["split"] != "test"):
        value, lower, upper = (float(row[name] or "nan") for name in ("value", "lower", "upper"))
        interval = "" if math.isnan(lower) else f" (95% CI {lower:.3f} to {upper:.3f})"
        figure = "cannot be given" if math.isnan(value) else f"{value:.3f}{interval}"
        lines.append(
            f"  {row['split'].capitalize() + ' ' + row['title']:<18} {figure} for {row['label']}, n = "
            f"{row['n']}{tested if row['split'] == 'test' else ', ' + development}"
        )
    return "\n".join(
        [
            *lines,
            f"  {'Report':<18} {results / 'report' / 'report.html'}",
            f"  {'Model':<18} {publication.reference} ({publication.describe()})",
            f"  {'MLflow':<18} run `chordae ui`, then open http://127.0.0.1:5000",
        ]
    )
