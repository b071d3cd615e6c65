"""Made-up recordings and covariates, on which an export is checked."""

from itertools import cycle
from pathlib import Path

import pandas as pd

from chordae.cohort.manifest import read_manifest
from chordae.model.export import Export
from chordae.model.model_json import training_values
from chordae.model.saved import SavedModel
from chordae.tables.writing import write_table

_PATIENTS = 3


def write_examples(model: SavedModel, saved_in: Path, export: Export, folder: Path) -> Path:
    """Returns their manifest. It has no labels, since a phantom's are not this model's."""
    folder.mkdir()
    if export.examples:
        export.examples(folder)
    else:
        model.pipeline.synthesise.load()(folder, patients=_PATIENTS, seed=0)
    own = model.covariates if export.examples else ()
    rows = read_manifest(folder).frame
    rows = rows.filter(["patient_id", "exam_id", "path", "view", *model.task.input_columns, *own])
    if export.views:
        rows["view"] = [view for view, _ in zip(cycle(export.views), rows.index, strict=False)]
    usual = training_values(saved_in)
    for name in model.covariates:
        if name not in rows:  # the last patient's is missing
            values = cycle(usual.get(name, [])[::-2] or [None])
            rows[name] = rows["patient_id"].map(
                dict(zip(rows["patient_id"].unique()[:-1], values, strict=False))
            )
        elif name in model.data.ranges:
            rows[name] = pd.to_numeric(rows[name]).clip(*model.data.ranges[name])
    write_table(rows, manifest := folder / "examples.csv")
    return manifest
