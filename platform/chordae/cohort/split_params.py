"""The `split` section of a study's parameters."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt
from pydantic import model_validator as rule

from chordae.core.params import Share, Strict


class Split(Strict):
    """Who is held out, and the development folds. A patient's split never changes once it is drawn."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    by: Literal["patient", "time", "site"] = "patient"
    """Hold out patients at random within each class, all from a date on, or all from some sites."""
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
    """The number of development folds."""
    seed: NonNegativeInt = 0
    """Sets the order in which patients are drawn into splits and folds."""

    @rule(mode="after")
    def _settings_match_the_rule(self) -> Self:
        if (self.by == "time") != (self.test_from is not None):
            raise ValueError("`by: time` and `test_from` (a date) go together")
        if not (self.by == "site") == bool(self.site_column) == bool(self.test_sites):
            raise ValueError("`by: site`, `site_column` and `test_sites` go together")
        return self
