"""Reads the manifest, or a data set through its adapter, and looks at every file."""

import os
from pathlib import Path

from chordae.cohort.datasets import checked, completed, read_dataset
from chordae.cohort.files import examine_files
from chordae.cohort.manifest import Manifest, escapes_folder, typed_rows
from chordae.console import say
from chordae.stages.context import Context, write_json


def run(context: Context) -> str:
    pipeline, data = context.study.pipeline, context.study.data
    folder = Path(os.path.relpath(context.data, context.workspace.root))
    dataset = read_dataset(pipeline, data.dataset, folder, context.definitions)
    table = completed(pipeline, dataset.table, folder, data, data.covariates)
    rows = typed_rows(table, data, data.covariates)
    outside = rows["path"].map(escapes_folder, na_action="ignore").fillna(False)
    table.refuse(outside, "path", f"outside {folder}, where DVC would not see it change. Copy the file there")
    with context.output("ingest") as out:
        dataset = checked(dataset, out / "data_docs")
        write_json(out / "source.json", {"flow": list(map(vars, dataset.flow)), "notes": dataset.notes})
        Manifest(str(table.path), rows, examine_files(rows["path"], folder)).save(out)
    for note in dataset.notes:
        say(f"  {note}")
    return f"{len(rows)} recordings of {rows['patient_id'].nunique()} patients"
