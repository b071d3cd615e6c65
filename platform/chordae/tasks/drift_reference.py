"""What a model's development data were like. It travels with the model, so it holds aggregates alone."""

import json
from pathlib import Path
from typing import Any

from chordae.core.errors import InputError, require_format
from chordae.core.params import Strict
from chordae.evaluation.distributions import Distribution

FORMAT = 1
REFERENCE_FILE = "reference.json"


class Reference(Strict):
    format: int = FORMAT
    patients: int
    distributions: dict[str, dict[str, Distribution]]  # by group, then by variable
    outcomes: dict[str, dict[str, Any]]  # by output: whatever else its task compares

    def save(self, folder: Path) -> None:
        (folder / REFERENCE_FILE).write_text(self.model_dump_json(exclude_none=True), encoding="utf-8")


def load_reference(folder: Path, title: str) -> Reference:
    if not (folder / REFERENCE_FILE).is_file():
        raise InputError(
            f"{title} has no training reference to measure drift against. Only a model that a study trained "
            "has one: an imported checkpoint comes without its training data. Validate it on a labelled "
            "cohort with `chordae transport`."
        )
    saved = json.loads((folder / REFERENCE_FILE).read_bytes())
    require_format(saved["format"], FORMAT, f"{title}: its reference")
    return Reference(**saved)
