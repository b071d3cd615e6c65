"""An export's `export.json`: all that scoring needs beside the graphs, for a program in any language."""

import re
from dataclasses import asdict
from importlib.metadata import entry_points, version
from typing import Any

from chordae.core.hashing import folder_hash
from chordae.core.parts import ENTRY_POINT_GROUP, Part
from chordae.model.chunked_scoring import caption_for
from chordae.model.custom_network import without_network_code
from chordae.model.export import Export
from chordae.model.model_json import read_description, training_quantiles
from chordae.operations.export.code import exported_name
from chordae.operations.export.runtime import FORMAT
from chordae.tasks.outputs import POOLING, output_names
from chordae.tasks.scores import Scores
from chordae.tasks.task import TASKS
from chordae.tracking.loaded_model import LoadedModel


def describe_export(loaded: LoadedModel, export: Export) -> dict[str, Any]:
    """Less the graphs, the hashes and the self-check, which come later."""
    model, folder = loaded.model, loaded.provenance.folder
    saved, ensemble, known = read_description(folder), model.ensemble, training_quantiles(folder)
    pipeline = entry_points(group=ENTRY_POINT_GROUP)[saved["pipeline"]].value
    targets = [
        {"name": each.name, "kind": each.kind, "classes": each.classes, "outputs": Scores.of(each).outputs}
        for each in model.targets
    ]
    return {
        "format": FORMAT,
        "notice": caption_for(synthetic=model.synthetic),
        "name": loaded.pinned.name,
        "version": loaded.pinned.version,
        "model_sha256": folder_hash(folder),
        "chordae": version("chordae"),
        "pipeline": saved["pipeline"],
        "synthetic": model.synthetic,
        "method": _without_folders(ensemble.method.describe()),
        "preparation": model.preparation,
        "covariates": {name: "number" if each else "category" for name, each in saved["covariates"].items()},
        "members": len(ensemble.folds),
        "pooling": ensemble.method.layout.get(POOLING, "mean"),
        "outputs": output_names(model.targets),
        "targets": targets,
        "calibrators": {
            name: {"kind": each.kind, **asdict(each)} for name, each in model.calibrators.items()
        },
        "script": {
            "pipeline": exported_name(pipeline),
            "method": exported_name(f"{export.method.__module__}:{export.method.__qualname__}"),
            "model": _without_folders(ensemble.recipe.model.model_dump(mode="json")),
            "layout": without_network_code(ensemble.method.layout) | export.layout,
            "prepare": model.settings.model_dump(mode="json"),
            "data": saved["data"],
            "quantiles": {name: known.get(name, []) for name in saved["covariates"]},
            "columns": model.outputs,
        },
    }


def scoring_modules(loaded: LoadedModel, export: Export) -> list[str]:
    """Those that scoring reaches by a reference, and not by an import."""
    pipeline, name = loaded.model.pipeline, read_description(loaded.provenance.folder)["pipeline"]
    parts: list[Part] = [pipeline.model_params, pipeline.preparation_params]
    parts += filter(None, [pipeline.complete])
    parts += [part for task in TASKS.values() for part in (task, task.load().labels, task.load().scores)]
    own = entry_points(group=ENTRY_POINT_GROUP)[name].module
    return [own, export.method.__module__, *(part.module for part in parts)]


def _without_folders(value: Any) -> Any:
    """Parameters may name weights or code by a path on this machine. The export reads neither."""
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    return re.sub(r"(?<![\w.])(~|\.\.)?/[^:,]*/", "", value) if isinstance(value, str) else value
