"""What to evaluate, and what is known of the model beside its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from chordae.evaluation.recalibration import Prior
from chordae.tasks.scores import Calibrators


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions:
    by: Sequence[str] = ()
    split: str | None = None  # every split, each on its own, unless one is named
    priors: Mapping[str, Prior] = field(default_factory=dict)
    thresholds: Mapping[str, float] = field(default_factory=dict)  # on the raw scale
    registered: Calibrators = field(default_factory=dict)  # a study's, for `main`
    # Of the version whose table this is, for `main`. Their thresholds replace any that are fitted here.
    saved_thresholds: Calibrators = field(default_factory=dict)
    frozen: Calibrators | None = None  # those that a frozen model brings to new patients
    selected_on_development: bool = False  # then a report labels that split's figures as biased
    sensitivity: float = 0.9
    bootstrap: int = 2000
    seed: int = 0
