"""What a scheduler is told. It may go to a webhook, so it holds no message that could name a patient."""

from dataclasses import asdict, dataclass
from typing import Any

from chordae.core.errors import BAD_INPUT_STATUS
from chordae.tracking.decisions.records import Outcome

FORMAT = 1


_STATUSES = {
    Outcome.FAILED: 1,
    Outcome.INVALID: BAD_INPUT_STATUS,
    Outcome.REFUSED: 3,
    Outcome.UNDECIDED: 4,
    Outcome.AWAITING_APPROVAL: 5,
    Outcome.BUSY: 75,  # EX_TEMPFAIL
}


@dataclass(frozen=True)
class Summary:
    study: str
    outcome: Outcome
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
