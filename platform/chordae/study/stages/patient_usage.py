"""What each patient was used for. Predictions cannot tell, since they lack those who were only trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.flow import FlowStep
from chordae.cohort.manifest import DEVELOPMENT, GATE, TEST
from chordae.model.ensemble import Ensemble
from chordae.training.members import Role, plan_members


@dataclass(frozen=True)
class Usage:
    training: Cohort  # all whom any member learnt from
    member_sizes: list[int]  # the patients whom each learnt from
    counts: list[FlowStep]  # by use


def usage_of(cohort: Cohort, ensemble: Ensemble, role: Role) -> Usage:
    exams = cohort.examinations
    development = exams[exams["split"] == DEVELOPMENT]
    members = plan_members(development["fold"].to_numpy(int), ensemble.recipe.train, role)

    def in_any(cases: list[np.ndarray]) -> pd.Series:
        return exams["exam_id"].isin(development["exam_id"].iloc[np.concatenate(cases)])

    training = in_any([member.training for member in members])
    part = "Registered model" if role.learns_from_everyone else "Development"
    uses = {
        "Tested once, by their outer fold’s model": (exams["split"] == DEVELOPMENT)
        & role.learns_from_everyone,
        f"{part}: training": training,
        f"{part}: early stopping": in_any([member.stopping for member in members]),
        f"{part}: scored out of fold": in_any([member.reported for member in members]),
        "Test": exams["split"] == TEST,
        "Gate": exams["split"] == GATE,
    }
    return Usage(
        cohort.where(training),
        [development["patient_id"].iloc[member.training].nunique() for member in members],
        [FlowStep(use, **cohort.where(rows).counts()) for use, rows in uses.items() if rows.any()],
    )
