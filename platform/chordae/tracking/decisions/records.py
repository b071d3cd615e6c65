"""What the journal holds. Each field is a tag of an MLflow run, so none may name a patient."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from chordae.evaluation.gate_verdict import Verdict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)
    kind: ClassVar[str]

    run_id: str = ""
    started: int = 0  # milliseconds since 1970
    state: str = "RUNNING"  # MLflow's status of the run

    @property
    def when(self) -> str:
        return f"{datetime.fromtimestamp(self.started / 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"

    @property
    def title(self) -> str:
        return self.kind


class Action(StrEnum):
    FIRST = "first champion"
    PROMOTION = "promotion"
    OVERRIDE = "override"
    ROLLBACK = "rollback"


class ChampionChange(Record):
    """The alias `champion` goes from one version to another."""

    kind = "move"
    action: Action
    version: int
    previous: int | None = None
    who: str
    why: str
    inputs: str | None = None  # the hash of the data and parameters, where they brought it about

    @property
    def title(self) -> str:
        return f"{self.action}: version {self.version}"


class GateDecision(Record):
    """The gate on one version, against one champion."""

    kind = "gate"
    verdict: Verdict
    version: int
    champion: int
    reference: int
    look: int | None = None  # None where it was settled without comparing scores
    reasons: str  # a line each
    table: str  # the checks, in Markdown
    synthetic: bool
    evidence: str  # the hash of the models, the patients and the policy

    @property
    def title(self) -> str:
        return (
            f"gate {self.verdict}: version {self.version} against {self.champion}"
            + " (synthetic)" * self.synthetic
        )


class RetrainOutcome(StrEnum):
    FAILED = "failed"  # the gravest comes first
    INVALID = "invalid"
    BUSY = "busy"
    REFUSED = Verdict.REFUSED
    UNDECIDED = Verdict.UNDECIDED
    AWAITING_APPROVAL = "awaiting_approval"
    PROMOTED = "promoted"
    UNCHANGED = "unchanged"

    @property
    def is_decision(self) -> bool:
        return self not in (RetrainOutcome.FAILED, RetrainOutcome.INVALID, RetrainOutcome.BUSY)


class Retrain(Record):
    """One retrain. It has no outcome until it ends."""

    kind = "retrain"
    inputs: str | None = None
    outcome: RetrainOutcome | None = None
    version: int | None = None
