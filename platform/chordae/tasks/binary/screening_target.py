"""A screening target, which a study names in `evaluate.targets`."""

from pydantic import Field, model_validator

from chordae.core.params import Strict

_NAMED_TARGETS = {
    # The minimum for a tuberculosis screening test (Type 2 of the WHO's 2025 profile).
    "who-tuberculosis": {"sensitivity": 0.9, "specificity": 0.6, "name": "the WHO’s tuberculosis target"},
}


class ScreeningTarget(Strict):
    """The least specificity that a screening test must have at a sensitivity.

    `who-tuberculosis` in its place stands for 60% specificity at 90% sensitivity.
    """

    sensitivity: float = Field(gt=0, lt=1)
    """The sensitivity at which each variant's specificity is read on the test split."""
    specificity: float = Field(gt=0, lt=1)
    """The specificity to reach. The target is `met` only if the whole 95% interval reaches it."""
    name: str = "the screening target"
    """What the report calls this target."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: object) -> object:
        if isinstance(value, str) and value not in _NAMED_TARGETS:
            raise ValueError(f"write {' or '.join(_NAMED_TARGETS)}, or a sensitivity and a specificity")
        return _NAMED_TARGETS[value] if isinstance(value, str) else value
