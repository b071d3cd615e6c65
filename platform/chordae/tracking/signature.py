"""The columns that a registered model takes and gives, as MLflow shows them."""

from typing import Any

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from chordae.evaluation.calibrators import outputs_of
from chordae.evaluation.marks import UNSCORED_CAUSE

_TYPES = {"f": "double", "i": "long", "b": "boolean"}  # by NumPy's kind
_FOR_MASKS = ("row_spacing_mm", "column_spacing_mm", "phase")  # MLflow drops a column that it does not know
ENCODER_SIGNATURE = ModelSignature(Schema([ColSpec("string", "path")]))


def signature_of(description: dict[str, Any]) -> ModelSignature:
    """The model checks its input itself. When MLflow refuses a table, its error quotes the whole of it."""
    taken = ["patient_id", "path", "exam_id", "view", *description["covariates"]]
    taken += _FOR_MASKS if description["data"]["masks"] else ()
    inputs: list[Any] = [ColSpec(AnyType(), name, required=False) for name in taken]
    kinds = {"patient_id": "O", "exam_id": "O"} | description["outputs"]
    for label, point in description["operating"].items():
        kinds |= {f"raw_{output}": "f" for output in outputs_of(label, point.get("classes", ()))}
        kinds |= {f"call_{label}": "O"} if "classes" in point else {}
        kinds |= {f"threshold_{label}": "f", f"call_{label}": "i"} if "threshold" in point else {}
    kinds[UNSCORED_CAUSE] = "O"
    outputs: list[Any] = [ColSpec(_TYPES.get(kind, "string"), name) for name, kind in kinds.items()]
    return ModelSignature(Schema(inputs), Schema(outputs))
