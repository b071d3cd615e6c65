"""The settings that a study's search chose, and where each outer fold keeps its outputs."""

import json
from collections.abc import Mapping
from pathlib import Path

from chordae.core.files import write_json
from chordae.training.search.space import Settings

# Training depends on this one file of the search's, so it also holds what each outer fold chose.
_FILE, _OUTER_FOLDS = "chosen.json", "outer_folds"


def fold_folder(name: str, outer_fold: int | None) -> str:
    """An outer fold's outputs lie inside the registered model's."""
    return name if outer_fold is None else f"{name}/fold-{outer_fold}"


def write_choices(folder: Path, choices: Mapping[int | None, Settings]) -> None:
    outer = {str(fold): settings for fold, settings in choices.items() if fold is not None}
    write_json(folder / _FILE, choices[None] | ({_OUTER_FOLDS: outer} if outer else {}))


def read_choices(results: Path) -> dict[int | None, Settings]:
    """The registered model's under None, and then any outer fold's."""
    chosen = json.loads((results / "tune" / _FILE).read_bytes())
    outer = chosen.pop(_OUTER_FOLDS, {})
    return {None: chosen} | {fold: outer[str(fold)] for fold in sorted(map(int, outer))}
