"""A whole model behind MLflow's pyfunc interface."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.pyfunc import PythonModel, PythonModelContext


class ChordaeModel(PythonModel):
    """Takes a manifest as a DataFrame, and returns one row an examination."""

    def load_context(self, context: PythonModelContext) -> None:
        from chordae.model.whole import load_model

        self.model = load_model(Path(context.artifacts["model"]))

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        from chordae.model.scoring import score_files
        from chordae.tables.reading import table_of

        scored = score_files(self.model, table_of(model_input, "the input"), Path.cwd())
        for note in scored.notes:
            warnings.warn(note, stacklevel=2)
        return scored.predictions


class ChordaeEncoder(PythonModel):
    """Takes a column of paths, and returns each recording's mean features under the default preparation."""

    def load_context(self, context: PythonModelContext) -> None:
        from chordae.encoders.saving import load_saved_encoder

        self.encoder = load_saved_encoder(Path(context.artifacts["model"]) / "encoder")

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        from chordae.features.encoding import encode_recording
        from chordae.features.params import Preparation

        features = [encode_recording(Path(path), self.encoder, Preparation()) for path in model_input["path"]]
        return pd.DataFrame([own.mean(axis=0) for own in features], model_input.index)
