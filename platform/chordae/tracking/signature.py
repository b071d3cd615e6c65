"""The columns that a registered model gives, as MLflow shows them."""

from typing import Any

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from chordae.tasks.calibrators import outputs_of
from chordae.tasks.excluded_rows import LEARNT_FROM, UNSCORED_CAUSE

_TYPES = {"f": "double", "i": "long", "b": "boolean"}  # by NumPy's kind
ENCODER_SIGNATURE = ModelSignature(Schema([ColSpec("string", "path")]))


def signature_of(description: dict[str, Any]) -> ModelSignature:
    """No inputs, or MLflow would drop a column that is spelt another way, and quote a table in its errors."""
    kinds = {"patient_id": "O", "exam_id": "O"} | description["outputs"]
    for label, point in description["operating"].items():
        kinds |= {f"raw_{output}": "f" for output in outputs_of(label, point.get("classes", ()))}
        kinds |= {f"call_{label}": "O"} if "classes" in point else {}
        kinds |= {f"threshold_{label}": "f", f"call_{label}": "i"} if "threshold" in point else {}
    kinds |= {UNSCORED_CAUSE: "O", LEARNT_FROM: "i"}
    outputs: list[Any] = [ColSpec(_TYPES.get(kind, "string"), name) for name, kind in kinds.items()]
    return ModelSignature(None, Schema(outputs), ParamSchema([ParamSpec("other_site", "boolean", False)]))
