"""Whether a new study holds out some patients, or cross-validates over all of them."""

from typing import Any

from chordae.cohort.split_params import CROSS_VALIDATION


def choose_split(params: dict[str, Any], asked: str | None) -> None:
    if asked == CROSS_VALIDATION:
        params["split"]["by"] = CROSS_VALIDATION
        params["split"].pop("test_share", None)
