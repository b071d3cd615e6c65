"""The columns that a registered model gives, as MLflow shows them."""

from typing import Any

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from chordae.model.model_json import empty_predictions
from chordae.tasks.calibration import calibrated_predictions, load_calibrators
from chordae.tasks.data import Data
from chordae.tasks.excluded_rows import LEARNT_FROM, UNSCORED_CAUSE
from chordae.tasks.outputs import postprocess_predictions

_TYPES = {"f": "double", "i": "long", "b": "boolean"}  # by NumPy's kind
ENCODER_SIGNATURE = ModelSignature(Schema([ColSpec("string", "path")]))


def signature_of(description: dict[str, Any]) -> ModelSignature:
    """No inputs, or MLflow would drop a column that is spelt another way, and quote a table in its errors."""
    # The description's outputs already include the method's own decisions.
    table = calibrated_predictions(
        load_calibrators(description["operating"]), empty_predictions(description["outputs"])
    )
    table = postprocess_predictions(Data(**description["data"]).targets, table)
    kinds = {str(name): column.dtype.kind for name, column in table.items()}
    kinds |= {UNSCORED_CAUSE: "O", LEARNT_FROM: "i"}
    outputs: list[Any] = [ColSpec(_TYPES.get(kind, "string"), name) for name, kind in kinds.items()]
    return ModelSignature(None, Schema(outputs), ParamSchema([ParamSpec("other_site", "boolean", False)]))
