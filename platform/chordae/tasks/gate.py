"""The `Gate` part of a task: what a challenger must show for one target before it replaces the champion.

To add a check, yield one more `Measure` from the task's `measures`, or one more `GateCheck` from its
`standalone_checks`. A limit that users may set is a field in the task's `gate_params.py`.
`operations/gate/checks.py` does the rest: comparators, subgroups, levels and the verdict.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

import pandas as pd

from chordae.evaluation.gate_bounds import OfRows, Resamples
from chordae.evaluation.metric import HIGHER, LOWER
from chordae.tasks.calibration import with_calls
from chordae.tasks.gate_checks import GateCheck
from chordae.tasks.gate_params import GateParams
from chordae.tasks.scores import Calibrators
from chordae.tasks.task import Target, TaskPart

Params = TypeVar("Params", bound=GateParams)


@dataclass(frozen=True, eq=False)
class ScoredModel:
    targets: tuple[Target, ...]
    rows: pd.DataFrame  # a predictions table of raw scores
    calibrators: Calibrators = field(default_factory=dict)
    network: str | None = None  # equal for versions that differ only in their calibrators and thresholds
    with_calls: Callable[[Calibrators, pd.DataFrame], pd.DataFrame] = with_calls  # and a method's decisions

    @cached_property
    def called_rows(self) -> pd.DataFrame:
        return self.with_calls(self.calibrators, self.rows)

    def has_network_of(self, other: "ScoredModel") -> bool:
        """Calibrators keep the order of scores, so two such versions have no unseen failure to allow for."""
        return self.network is not None and self.network == other.network


@dataclass(frozen=True, eq=False)
class Evidence(Generic[Params]):
    """A challenger and its comparators, scored on the same rows."""

    challenger: ScoredModel
    comparators: Mapping[str, ScoredModel]  # by title: "the champion", and any "the reference"
    groups: Mapping[str, pd.Series]  # each row's level, by the column that defines subgroups
    params: Params
    sensitivity: float  # of the `decision` section

    @cached_property
    def resamples(self) -> Resamples:
        return Resamples.of(self.challenger.rows["patient_id"], self.params.bootstrap, self.params.seed)

    def is_primary(self, target: Target) -> bool:
        return not self.params.labels or target.name in self.params.labels


class Role(Enum):
    # Its mean over the primary targets must be shown to be within the margin. It is also a guard, for each
    # target and subgroup.
    PRIMARY = auto()
    GUARD = auto()  # refuses a challenger that is significantly worse, and by over the margin
    SUBGROUP_GUARD = auto()  # the same, and for a primary target in each subgroup too


@dataclass(frozen=True)
class Measure:
    """How the challenger differs from one comparator. Primary ones of the same `metric` are averaged."""

    metric: str
    output: str  # the label, or one of its classes
    difference: OfRows  # the challenger's figure less the comparator's
    margin: float
    role: Role = Role.PRIMARY
    _: KW_ONLY
    direction: int  # which way is better: HIGHER or LOWER
    max_patient_difference: float = 0  # the most that one can differ by, to allow for unseen, rare failures
    averaged: bool = True  # or, if primary, a requirement of its own, which no other label can make up for
    harmless: float = 0  # a guard is broken only if its interval excludes a loss of this much

    def __post_init__(self) -> None:
        if self.direction not in (HIGHER, LOWER):
            raise ValueError(f"The direction of {self.metric} must be HIGHER or LOWER.")


class Gate(TaskPart):
    field = "gate"
    subgroup_columns: ClassVar[tuple[str, ...]] = ()  # of the predictions, beside `gate.by`

    def measures(self, evidence: Evidence, comparator: ScoredModel) -> Iterator[Measure]:
        raise NotImplementedError

    def unmet_preconditions(self, evidence: Evidence) -> Iterable[str]:
        """Why the gate cannot test yet. Each test spends alpha, so this must read no challenger's score."""
        return ()

    def standalone_checks(self, evidence: Evidence, level: float) -> Iterable[GateCheck]:
        """What the challenger must show on its own for a primary target, each one-sided at `level`."""
        return ()

    def label_checks(self, evidence: Evidence, title: str, alpha: float) -> Iterable[GateCheck]:
        """Any signs, in the scores of the comparator `title`, that the gate's labels are wrong."""
        return ()
