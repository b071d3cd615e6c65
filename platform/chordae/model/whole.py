"""The model that is registered: preparation, ensemble, calibrators and thresholds, in one folder."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.errors import InputError
from chordae.evaluation.operating import OperatingPoint
from chordae.model.ensemble import Ensemble
from chordae.params.sections import Data
from chordae.params.study import Study
from chordae.pipeline import find_pipeline

FORMAT = 1


@dataclass(frozen=True)
class WholeModel:
    data: Data
    synthetic: bool
    prepare: Callable[[Path], np.ndarray] | None  # None for a model that reads no recording
    ensemble: Ensemble
    operating: dict[str, OperatingPoint]

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.ensemble.recipe.model.covariates(self.data)


def save_model(
    folder: Path, study: Study, ensemble: Ensemble, operating: dict[str, OperatingPoint], table: pd.DataFrame
) -> None:
    """`table` is the cohort's examinations. Only the kinds of its columns are kept."""
    ensemble.save(folder)
    if name := ensemble.recipe.model.representation:
        study.pipeline.representation.load().pack(name, folder)
    description = {
        "format": FORMAT,
        "pipeline": study.pipeline_name,
        "synthetic": bool(table["synthetic"].any()),
        "covariates": {
            name: pd.api.types.is_numeric_dtype(table[name])
            for name in ensemble.recipe.model.covariates(study.data)
        },
        "data": study.data.model_dump(mode="json"),
        "prepare": study.prepare.model_dump(mode="json"),
        "operating": {label: asdict(point) for label, point in operating.items()},
    }
    (folder / "model.json").write_text(json.dumps(description, indent=1))


def load_model(folder: Path) -> WholeModel:
    if not (folder / "model.json").is_file():
        raise InputError(f"{folder} is not a chordae model: it has no model.json.")
    saved = json.loads((folder / "model.json").read_bytes())
    if saved["format"] != FORMAT:
        raise InputError(f"the model has format {saved['format']}, and this release reads {FORMAT}: upgrade.")
    pipeline = find_pipeline(saved["pipeline"])
    ensemble = Ensemble.load(pipeline, folder)
    preparation = pipeline.preparation_params.load()(**saved["prepare"])
    reads_recordings = ensemble.recipe.model.representation is not None
    return WholeModel(
        data=Data(**saved["data"]),
        synthetic=saved["synthetic"],
        prepare=pipeline.representation.load().unpack(folder, preparation) if reads_recordings else None,
        ensemble=ensemble,
        operating=load_operating_points(folder),
    )


def load_operating_points(folder: Path) -> dict[str, OperatingPoint]:
    saved = json.loads((folder / "model.json").read_bytes())
    return {label: OperatingPoint(**point) for label, point in saved["operating"].items()}
