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
        from chordae.tables.table import Table

        text = model_input.astype("str").reset_index(drop=True).replace("", None)
        scored = score_files(self.model, Table(Path("the input"), text), Path.cwd())
        for note in scored.notes:
            warnings.warn(note, stacklevel=2)
        return scored.predictions
