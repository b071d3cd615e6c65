"""The model that is registered: preparation, ensemble, calibrators and thresholds, in one folder."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
import pandas as pd

from chordae.core.device import check_device
from chordae.core.errors import require_format
from chordae.core.params import Strict
from chordae.model.ensemble import Ensemble
from chordae.model.model_json import read_description, require_intact, training_quantiles, write_description
from chordae.pipeline import Pipeline, find_pipeline
from chordae.tables.coding import Coding
from chordae.tasks.calibration import load_calibrators
from chordae.tasks.data import Data
from chordae.tasks.outputs import score_columns, truth_columns
from chordae.tasks.scores import Calibrators, FittedPostprocessor, Scores
from chordae.tasks.task import Target

if TYPE_CHECKING:  # an exported model scores through this module, with no torch
    from chordae.model.imported import Imported


class TrainingDataParams(Data):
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
    calibrators: dict[str, FittedPostprocessor]  # by target, with any threshold. An imported model has none
    settings: Strict  # of the preparation
    preparation: str  # in words
    recalibrated_on: list[str]  # the hash of each other cohort that a calibrator was fitted on
    outputs: dict[str, str]  # NumPy's kind of each column that the method gives
    thread_safe: bool = False  # whether threads may call `prepare` side by side

    @property
    def targets(self) -> tuple[Target, ...]:
        """Those of `data`, and any that the method derives from them."""
        return self.ensemble.method.predicted

    @property
    def task(self) -> type[Scores]:
        return Scores.shared_by(self.targets)

    @cached_property
    def covariates(self) -> tuple[str, ...]:
        return self.ensemble.recipe.model.covariates(self.data)

    def with_coding(self, coding: Coding) -> Self:
        """With what the user declares about one table's covariates, beside the study's."""
        return replace(self, data=self.data.updated(coding))


class StudyParams(Protocol):
    """What a saved model keeps of its study."""

    @property
    def pipeline_name(self) -> str: ...
    @property
    def data(self) -> Data: ...
    @property
    def prepare(self) -> Strict: ...


def save_model(
    folder: Path,
    study: StudyParams,
    ensemble: Ensemble,
    calibrators: Calibrators,
    table: pd.DataFrame,
    outputs: pd.DataFrame,
) -> None:
    """Of the examinations in `table` and the predictions in `outputs`, only the kinds of column are kept."""
    from chordae.model.imported import Imported

    covariates = ensemble.recipe.model.covariates(study.data)
    numeric = {name: pd.api.types.is_numeric_dtype(table[name]) for name in covariates}
    targets = ensemble.method.predicted
    unlabelled, _ = Scores.shared_by(targets).user_tables((outputs.head(0), {}))
    unlabelled = unlabelled.drop(columns=truth_columns(targets), errors="ignore")
    kinds = {str(name): column.dtype.kind for name, column in unlabelled.items()}
    _save(folder, study.pipeline_name, Imported(study.data, study.prepare, ensemble, numeric), kinds)
    save_calibrators(folder, calibrators, synthetic=bool(table["synthetic"].any()))


def save_imported(folder: Path, pipeline: str, imported: "Imported") -> None:
    _save(folder, pipeline, imported, dict.fromkeys(score_columns(imported.data.targets), "f"))


def save_calibrators(
    folder: Path, calibrators: Calibrators, *, synthetic: bool, other_cohort: str | None = None
) -> None:
    """Replace those of these targets. `synthetic` and `other_cohort` say what they were fitted on."""
    saved = read_description(folder)
    saved["operating"] |= {
        name: {"kind": fitted.kind, **asdict(fitted)} for name, fitted in calibrators.items()
    }
    saved["synthetic"] |= synthetic
    if other_cohort:
        saved["recalibrated_on"] = sorted({*saved.get("recalibrated_on", ()), other_cohort})
    write_description(folder, saved)


def _save(folder: Path, pipeline_name: str, model: "Imported", outputs: dict[str, str]) -> None:
    pipeline = find_pipeline(pipeline_name)
    model.ensemble.save(folder)
    if name := model.ensemble.recipe.model.representation:
        pipeline.representation.load().pack(name, folder)
    description = {
        "pipeline": pipeline_name,
        "pipeline_format": pipeline.format,
        "synthetic": False,
        "covariates": model.covariates,
        "outputs": outputs,  # NumPy's kind of each column
        "data": model.data.model_dump(mode="json", exclude={"definitions"}),
        "prepare": model.preparation.model_dump(mode="json"),
        "operating": {},  # the calibrators
    }
    write_description(folder, description)


def load_model(folder: Path) -> SavedModel:
    check_device()
    saved = read_description(folder)
    require_intact(folder, saved)
    pipeline = find_pipeline(saved["pipeline"])
    require_format(saved["pipeline_format"], pipeline.format, f"this model of {saved['pipeline']}")
    ensemble = Ensemble.load(pipeline, folder, Data(**saved["data"]))
    preparation = pipeline.preparation_params.load().as_saved(saved["prepare"])
    name = ensemble.recipe.model.representation or ""
    representation = pipeline.representation.load() if name else None
    # A later table is read as the training table was, whatever its own few rows suggest.
    kinds = {name: "number" if numeric else "category" for name, numeric in saved["covariates"].items()}
    known = training_quantiles(folder)
    data = TrainingDataParams(**saved["data"], quantiles={name: known.get(name, []) for name in kinds})
    return SavedModel(
        pipeline=pipeline,
        data=data.updated(Coding.model_validate({"kinds": kinds})),
        synthetic=saved["synthetic"],
        prepare=representation.unpack(folder, preparation) if representation else None,
        ensemble=ensemble,
        calibrators=load_model_calibrators(folder),
        settings=preparation,
        preparation=representation.description(name, preparation) if representation else "",
        recalibrated_on=saved.get("recalibrated_on", []),
        outputs=saved["outputs"],
        thread_safe=bool(representation and representation.thread_safe),
    )


def load_model_calibrators(folder: Path) -> dict[str, FittedPostprocessor]:
    return load_calibrators(read_description(folder)["operating"])
