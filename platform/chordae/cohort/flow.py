"""The cohort flow's record. Early stages import it, so it imports nothing else of ours."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FlowStep:
    """What remains of the cohort after one step."""

    description: str
    patients: int
    examinations: int
    recordings: int
