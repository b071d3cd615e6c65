"""Loads an export and scores files with it. This runs as a copy inside the export, with no torch."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from chordae.core.console import complain
from chordae.core.environment import variables
from chordae.core.errors import InputError, require_format
from chordae.core.hashing import file_hash
from chordae.core.privacy import restoring_umask
from chordae.model.ensemble import Ensemble
from chordae.model.export import Graphs
from chordae.model.file_scoring import score_files, with_context
from chordae.model.input_manifest import manifest_for
from chordae.model.recipe import Recipe, Training
from chordae.model.saved import SavedModel, TrainingDataParams
from chordae.operations.prediction_output import new_folder, side_folder, summary_of, write_tables
from chordae.study.workspace.access import protect_output
from chordae.study.workspace.sources import files_of_manifest
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.table import Table
from chordae.tasks.calibration import load_calibrators

FORMAT = 1
FILE = "export.json"


def load_export(folder: Path) -> SavedModel:
    export = _read_description(folder)
    script, pipeline = export["script"], resolve_name(export["script"]["pipeline"])
    recipe = Recipe(pipeline.model_params.load()(**script["model"]), Training())
    method = resolve_name(script["method"])(recipe.model, script["layout"])
    graphs: Any = Graphs({name: folder / graph["file"] for name, graph in export["graphs"].items()})
    settings = pipeline.preparation_params.load()(**script["prepare"])
    data = TrainingDataParams(**script["data"], quantiles=script["quantiles"])
    return SavedModel(
        pipeline=pipeline,
        data=data.updated(Coding(kinds=export["covariates"])),
        synthetic=export["synthetic"],
        prepare=method.preparer(graphs, settings),
        ensemble=Ensemble(recipe, [0] * export["members"], method, graphs),
        calibrators=load_calibrators(export["calibrators"]),
        settings=settings,
        preparation=export["preparation"],
        recalibrated_on=[],
        outputs=script["columns"],
        thread_safe=method.thread_safe,
    )


@restoring_umask()
@variables({"RAY_ADDRESS": ""})  # or else the copied code would look for a cluster
def predict(
    model: SavedModel,
    source: Path,
    out: Path | None = None,
    values: Mapping[str, object] | None = None,
    *,
    explain: bool = False,
    coding: Coding = UNDECLARED,
) -> pd.DataFrame:
    """As `chordae predict`, which also knows the workspace. `values` are more columns for every row."""
    model, (table, folder, notes) = model.with_coding(coding), manifest_for(source)
    table = _with_values(table, values or {})
    beside = side_folder(model.task.side_files, source, table, out, explain=explain)
    for path in filter(None, (out, beside)):
        protect_output(path, files_of_manifest(table, folder))
    with new_folder(beside) if beside else nullcontext() as draft:
        scored = score_files(model, table, folder, draft)
        predictions = with_context(scored.predictions, table, model)
        write_tables(predictions, scored.tables, out, beside, draft)
    complain("\n".join(summary_of([*notes, *scored.notes], predictions, out, model, tell=complain)))
    return predictions


def _with_values(table: Table, values: Mapping[str, object]) -> Table:
    columns = {table.find(name) or name: str(value) or None for name, value in values.items()}
    return replace(table, frame=table.frame.assign(**columns).astype("str"))


def _read_description(folder: Path) -> dict[str, Any]:
    """A weight with a flipped bit loads, and gives scores that look like any others."""
    if not Path(__file__).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{folder}: this process has imported another export's code. Give each its own.")
    try:
        export = json.loads((folder / FILE).read_bytes())
    except (OSError, ValueError):
        raise _damaged(folder / FILE) from None
    require_format(export.get("format"), FORMAT, folder / FILE)
    for name, sha256 in export["sha256"].items():
        if not (folder / name).is_file() or file_hash(folder / name) != sha256:
            raise _damaged(folder / name)
    return export


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is missing or damaged. Copy the whole folder again.")
