"""The model that is registered: preparation, ensemble, calibrators and thresholds, in one folder."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from chordae.core.errors import require_format
from chordae.core.params import Strict
from chordae.model.ensemble import Ensemble
from chordae.model.imported import Imported
from chordae.model.model_json import read_description, require_intact, training_quantiles, write_description
from chordae.pipeline import Pipeline, find_pipeline
from chordae.study.params import Study
from chordae.tables.coding import Coding
from chordae.tasks.calibrators import AnyCalibrator, Calibrators, calibrator_of
from chordae.tasks.data import Data


class TrainedData(Data):
    """Judges a code such as 999 by the training values, so that no score depends on the rest of its batch."""

    quantiles: dict[str, list[float]]  # of each covariate that the model reads; empty where not known

    def quantiles_of(self, name: str) -> Sequence[float] | None:
        return self.quantiles.get(name)


@dataclass(frozen=True)
class SavedModel:
    pipeline: Pipeline
    data: Data
    synthetic: bool
    prepare: Callable[[Path], np.ndarray] | None  # None for a model that reads no recording
    ensemble: Ensemble
    operating: dict[
        str, AnyCalibrator
    ]  # by label; a binary one has its threshold, if the model came with one
    settings: Strict  # of the preparation
    preparation: str  # in words
    recalibrated_on: list[str]  # the hash of each other cohort that a calibrator was fitted on
    outputs: dict[str, str]  # NumPy's kind of each column that the method gives

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.ensemble.recipe.model.covariates(self.data)

    def with_coding(self, coding: Coding) -> Self:
        """With what the user declares about one table's covariates, beside the study's."""
        return replace(self, data=self.data.updated(coding))


def save_model(
    folder: Path,
    study: Study,
    ensemble: Ensemble,
    operating: Calibrators,
    table: pd.DataFrame,
    outputs: pd.DataFrame,
) -> None:
    """Of the examinations in `table` and the predictions in `outputs`, only the kinds of column are kept."""
    ensemble.save(folder)
    if name := ensemble.recipe.model.representation:
        study.pipeline.representation.load().pack(name, folder)
    kinds = {
        name: pd.api.types.is_numeric_dtype(table[name])
        for name in ensemble.recipe.model.covariates(study.data)
    }
    given = {str(name): own.dtype.kind for name, own in outputs.items() if not str(name).startswith("y_")}
    _describe(folder, study.pipeline_name, study.data, study.prepare, kinds, given)
    save_calibrators(folder, operating, synthetic=bool(table["synthetic"].any()))


def save_imported(folder: Path, pipeline: str, imported: Imported) -> None:
    imported.ensemble.save(folder)
    if name := imported.ensemble.recipe.model.representation:
        find_pipeline(pipeline).representation.load().pack(name, folder)
    given = {f"p_{label}": "f" for label in imported.data.labels}
    _describe(folder, pipeline, imported.data, imported.preparation, imported.covariates, given)


def save_calibrators(
    folder: Path, operating: Calibrators, *, synthetic: bool, other_cohort: str | None = None
) -> None:
    """Replace those of these labels. `synthetic` and `other_cohort` say what they were fitted on."""
    saved = read_description(folder)
    saved["operating"] |= {label: asdict(point) for label, point in operating.items()}
    saved["synthetic"] |= synthetic
    if other_cohort:
        saved["recalibrated_on"] = sorted({*saved.get("recalibrated_on", ()), other_cohort})
    write_description(folder, saved)


def _describe(
    folder: Path,
    pipeline: str,
    data: Data,
    preparation: Strict,
    numeric: dict[str, bool],
    outputs: dict[str, str],
) -> None:
    description = {
        "pipeline": pipeline,
        "pipeline_format": find_pipeline(pipeline).format,
        "synthetic": False,
        "covariates": numeric,
        "outputs": outputs,  # NumPy's kind of each column
        "data": data.model_dump(mode="json", exclude={"definitions"}),
        "prepare": preparation.model_dump(mode="json"),
        "operating": {},
    }
    write_description(folder, description)


def load_model(folder: Path) -> SavedModel:
    saved = read_description(folder)
    require_intact(folder, saved)
    pipeline = find_pipeline(saved["pipeline"])
    require_format(saved["pipeline_format"], pipeline.format, f"this model of {saved['pipeline']}")
    ensemble = Ensemble.load(pipeline, folder)
    preparation = pipeline.preparation_params.load().as_saved(saved["prepare"])
    representation = pipeline.representation.load() if ensemble.recipe.model.representation else None
    # A later table is read as the training table was, whatever its own few rows suggest.
    kinds = {name: "number" if numeric else "category" for name, numeric in saved["covariates"].items()}
    known = training_quantiles(folder)
    data = TrainedData(**saved["data"], quantiles={name: known.get(name, []) for name in kinds})
    return SavedModel(
        pipeline=pipeline,
        data=data.updated(Coding.model_validate({"kinds": kinds})),
        synthetic=saved["synthetic"],
        prepare=representation.unpack(folder, preparation) if representation else None,
        ensemble=ensemble,
        operating=load_model_calibrators(folder),
        settings=preparation,
        preparation=representation.describe(preparation) if representation else "",
        recalibrated_on=saved.get("recalibrated_on", []),
        outputs=saved["outputs"],
    )


def load_model_calibrators(folder: Path) -> dict[str, AnyCalibrator]:
    return {label: calibrator_of(own) for label, own in read_description(folder)["operating"].items()}
