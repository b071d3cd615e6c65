"""The `gate` section of a study's parameters, with the margins of every task.

Each decision holds a hash of the section's dump. So give a new field `exclude_if` for its default, or every
version that was already judged will be judged again, at the cost of a look.
"""

from typing import cast

from pydantic import create_model

from chordae.tasks.gate_params import GateParams
from chordae.tasks.task import TASKS

_OF_TASKS = dict.fromkeys(task.load().gate_params.load() for task in TASKS.values())
GateSection = cast(type[GateParams], create_model("GateSection", __base__=tuple(reversed(_OF_TASKS))))
