"""A whole model behind MLflow's pyfunc interface."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.pyfunc import PythonModel, PythonModelContext

_INPUT = "the input"


class ChordaeModel(PythonModel):
    """Takes a manifest as a DataFrame, and returns one row an examination."""

    def load_context(self, context: PythonModelContext) -> None:
        from chordae.model.description import HASHES, read_description, require_as_registered
        from chordae.model.whole import load_model

        folder = Path(context.artifacts["model"])
        if HASHES not in read_description(folder):
            require_as_registered(folder, _registered_hash(folder), "the model")
        self.model = load_model(folder)

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        """With the input's index where each of its rows is an examination.

        Otherwise the index is the examinations, so that assigning to the input cannot pair the wrong rows.
        """
        from chordae.model.scoring import score_files
        from chordae.tables.header import missing_columns
        from chordae.tables.reading import table_of

        needed = ("patient_id", "path", *self.model.covariates)
        if absent := [name for name in needed if name not in model_input]:
            raise missing_columns(Path(_INPUT), absent, list(model_input))
        scored = score_files(self.model, table_of(model_input, _INPUT), Path.cwd())
        for note in scored.notes:
            warnings.warn(note, stacklevel=2)
        rows = scored.predictions
        # Under the column's own name, pandas would refuse to merge or sort by it.
        by_examination = pd.Index(rows["exam_id"], name="examination")
        return rows.set_axis(model_input.index if len(rows) == len(model_input) else by_examination)


class ChordaeEncoder(PythonModel):
    """Takes a column of paths, and returns each recording's mean features, prepared as when it was saved."""

    def load_context(self, context: PythonModelContext) -> None:
        from chordae.encoders.saving import load_saved_encoder
        from chordae.features.params import load_encoder_preparation

        folder = Path(context.artifacts["model"])
        self.encoder, self.settings = load_saved_encoder(folder / "encoder"), load_encoder_preparation(folder)

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        from chordae.features.encoding import encode_recording

        features = [encode_recording(Path(path), self.encoder, self.settings) for path in model_input["path"]]
        return pd.DataFrame([own.mean(axis=0) for own in features], model_input.index)


def _registered_hash(folder: Path) -> str | None:
    """Of a model that holds no hashes of its own. MLflow does not say which version it is loading."""
    from chordae.tracking.lookup import HASH_TAG

    found = None
    # With no registry named, MLflow would make a database in the caller's folder.
    if mlflow.is_tracking_uri_set() and (file := folder.parents[1] / "MLmodel").is_file():
        with suppress(MlflowException):  # the registry is out of reach
            query = f"source_path = 'models:/{Model.load(file).model_id}'"
            versions = mlflow.MlflowClient().search_model_versions(query)
            found = next((own.tags[HASH_TAG] for own in versions if HASH_TAG in own.tags), None)
    if not found:
        warnings.warn("The model’s files went unchecked: only its registry has their hash.", stacklevel=2)
    return found
