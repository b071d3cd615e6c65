"""The `split` section of a study's parameters."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt
from pydantic import model_validator as rule

from chordae.core.params import Share, Strict


class Split(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    by: Literal["patient", "time", "site"] = "patient"
    test_share: Share = 0.2
    gate_share: Share = 0.3  # of the patients who arrive once the study retrains
    test_from: date | None = None
    site_column: str | None = None
    test_sites: tuple[str, ...] = ()
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    seed: NonNegativeInt = 0

    @rule(mode="after")
    def _settings_match_the_rule(self) -> Self:
        if (self.by == "time") != (self.test_from is not None):
            raise ValueError("`by: time` and `test_from` (a date) go together")
        if not (self.by == "site") == bool(self.site_column) == bool(self.test_sites):
            raise ValueError("`by: site`, `site_column` and `test_sites` go together")
        return self
