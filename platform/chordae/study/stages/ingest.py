"""Reads the manifest, or a data set through its adapter, and looks at every file."""

import os
from pathlib import Path

from chordae.cohort.datasets import check_dataset, complete_manifest, read_dataset
from chordae.cohort.manifest import escapes_folder
from chordae.core.console import say
from chordae.core.files import write_json
from chordae.study.context import Context
from chordae.study.workspace.access import close_workspace
from chordae.study.workspace.dvc_tracking import hidden_from_dvc
from chordae.study.workspace.sources import files_in
from chordae.tasks.manifest import examine_manifest, file_columns


def run(context: Context) -> str:
    pipeline, data = context.study.pipeline, context.study.data
    folder = Path(os.path.relpath(context.data, context.workspace.root))
    close_workspace(context.workspace, files_in(folder))
    dataset = read_dataset(pipeline, data.dataset, folder, context.definitions)
    table = complete_manifest(pipeline, dataset.table, folder, data, data.covariates)
    for column, paths in file_columns(table).items():
        outside = paths.fillna("").map(escapes_folder)
        table.refuse(
            outside, column, f"outside {folder}, where DVC would not see it change. Copy the file there"
        )
        hidden = paths.isin(hidden_from_dvc(context.workspace, folder, paths.dropna()))
        table.refuse(hidden, column, "in .dvcignore, so DVC would neither keep it nor see it change")
    manifest = examine_manifest(table, folder, data, data.covariates)
    with context.output("ingest") as out:
        dataset = check_dataset(dataset, out / "data_docs")
        write_json(out / "source.json", {"flow": list(map(vars, dataset.flow)), "notes": dataset.notes})
        manifest.save(out)
    for note in dataset.notes:
        say(f"  {note}")
    return f"{len(manifest.rows)} recordings of {manifest.rows['patient_id'].nunique()} patients"
