"""The `split` section of a study's parameters."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt
from pydantic import model_validator as rule

from chordae.core.params import Share, Strict

CROSS_VALIDATION = "cross-validation"
FEWEST_OUTER_FOLDS = 3  # one to test on, one to choose and calibrate on, and one to learn from


class Split(Strict):
    """Who is held out, and the development folds. A patient's split never changes once it is drawn."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    by: Literal["patient", "time", "site", "cross-validation"] = "patient"
    """Hold out patients at random within each class, all from a date on, or all from some sites. With
    `cross-validation`, each fold is held out in turn, and the registered model learns from everyone."""
    test_share: Share = 0.2
    """The share of patients that a split by patient holds out."""
    gate_share: Share = 0.3
    """The share of new patients that is kept for the gate, once the study has a registered version."""
    test_from: date | None = None
    """The first day of the held-out period, in quotes. Null unless the split is by time."""
    site_column: str | None = None
    """The covariate that names the site. Null unless the split is by site."""
    test_sites: tuple[str, ...] = ()
    """The sites that a split by site holds out."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """The number of development folds. In cross-validation, these are also the outer folds."""
    seed: NonNegativeInt = 0
    """Sets the order in which patients are drawn into splits and folds."""

    @property
    def cross_validates(self) -> bool:
        return self.by == CROSS_VALIDATION

    @rule(mode="after")
    def _settings_match_the_rule(self) -> Self:
        if (self.by == "time") != (self.test_from is not None):
            raise ValueError("`by: time` and `test_from` (a date) go together")
        if not (self.by == "site") == bool(self.site_column) == bool(self.test_sites):
            raise ValueError("`by: site`, `site_column` and `test_sites` go together")
        if self.cross_validates and self.folds < FEWEST_OUTER_FOLDS:
            raise ValueError(f"nested cross-validation needs {FEWEST_OUTER_FOLDS} folds or more")
        return self
