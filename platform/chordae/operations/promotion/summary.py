"""What a scheduler is told. It may go to a webhook, so it holds no message that could name a patient."""

from dataclasses import asdict, dataclass
from typing import Any

from chordae.core.errors import BAD_INPUT_STATUS
from chordae.tracking.decisions.records import RetrainOutcome

FORMAT = 1


_STATUSES = {
    RetrainOutcome.FAILED: 1,
    RetrainOutcome.INVALID: BAD_INPUT_STATUS,
    RetrainOutcome.REFUSED: 3,
    RetrainOutcome.UNDECIDED: 4,
    RetrainOutcome.AWAITING_APPROVAL: 5,
    RetrainOutcome.BUSY: 75,  # EX_TEMPFAIL
}


@dataclass(frozen=True)
class Summary:
    study: str
    outcome: RetrainOutcome
    headline: str
    reasons: tuple[str, ...] = ()
    champion: int | None = None  # afterwards
    previous_champion: int | None = None  # where it changed
    challenger: int | None = None
    look: int | None = None
    gate_run: str | None = None
    commit: str | None = None
    last_outcome: str | None = None  # on the same data and parameters, where nothing is new

    @property
    def status(self) -> int:
        return _STATUSES.get(self.outcome, 0)

    @property
    def text(self) -> str:
        return "\n  ".join([f"{self.study}: {self.headline}", *self.reasons])

    def as_json(self) -> dict[str, Any]:
        """Chat services show the field `text`."""
        return {"format": FORMAT, **asdict(self), "status": self.status, "text": self.text}
