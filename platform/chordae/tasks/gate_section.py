"""The `gate` section of a study's parameters, with the margins of every task."""

from typing import Any, cast

from pydantic import create_model

from chordae.tasks.gate_params import GateParams
from chordae.tasks.task import TASKS

_OF_TASKS = dict.fromkeys(task.load().gate_params.load() for task in TASKS.values())
GateSection = cast(type[GateParams], create_model("GateSection", __base__=tuple(reversed(_OF_TASKS))))

# Recorded decisions hashed these even at their defaults. The set must never change.
_ALWAYS_HASHED = {"reference", "alpha", "min_patients", "since", "by", "labels", "bootstrap", "seed"}
_ALWAYS_HASHED |= {"auroc_margin", "calibration_error", "sensitivity_floor", "call_margin"}
_ALWAYS_HASHED |= {"dice_margin", "hd95_margin", "hd95_cap"}


def hashed_policy(params: GateParams) -> dict[str, Any]:
    """A new field counts only away from its default, or every version would be judged again, for a look."""
    changed = params.model_dump(mode="json", exclude={"approval"}, exclude_defaults=True)
    return params.model_dump(mode="json", include=_ALWAYS_HASHED) | changed
