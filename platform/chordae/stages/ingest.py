"""Reads the manifest, or a data set through its adapter, and looks at every file."""

from chordae.cohort.files import examine_files
from chordae.cohort.manifest import Manifest, escapes_folder, read_manifest, typed_rows
from chordae.stages.context import Context


def run(context: Context) -> str:
    data, folder = context.study.data, context.data.relative_to(context.workspace.root)
    adapter = context.study.pipeline.datasets.get(data.dataset)
    table = adapter.load()(folder) if adapter else read_manifest(folder)
    rows = typed_rows(table, data, data.covariates)
    outside = rows["path"].map(escapes_folder, na_action="ignore").fillna(False)
    table.refuse(outside, "path", f"outside {folder}, where DVC would not see it change. Copy the file there")
    with context.output("ingest") as out:
        Manifest(str(table.path), rows, examine_files(rows["path"], folder)).save(out)
    return f"{len(rows)} recordings of {rows['patient_id'].nunique()} patients"
