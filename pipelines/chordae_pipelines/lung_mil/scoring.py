"""What lung-mil does around its network in scoring. An exported model does the same, with no torch."""

import numpy as np
import pandas as pd

from chordae.core.errors import first_few
from chordae.evaluation.rare_values import POOLED, shared_values
from chordae.model.method import Examinations, Layout, Method
from chordae_pipelines.lung_mil.inputs import bag_positions, clinical_matrix, is_pooled
from chordae_pipelines.lung_mil.params import LungParams


class LungScoring(Method):
    params: LungParams

    def __init__(self, params: LungParams, layout: Layout) -> None:
        super().__init__(params, layout)
        self.width, self.sites, self.levels = layout["width"], layout["sites"], layout["clinical"]
        self.tunes = bool(self.width) and params.tunes

    def input_warnings(self, examinations: Examinations) -> list[str]:
        notes, cases = [], f"{examinations.data.unit}s"
        views = examinations.cohort.recordings["view"]
        if self.width and self.sites and (unknown := ~views.isin(self.sites)).any():
            # These notes also go into reports.
            names = shared_values(views.where(unknown), patients_of(examinations))
            names += ["none given"] * bool(views.hasnans)
            notes.append(
                f"{unknown.sum()} recordings have a site that the model does not know"
                f"{f' ({first_few(names)})' if names else ''}, and get no site embedding. "
                f"It knows {', '.join(self.sites)}."
            )
        for name, levels in self.levels.items():
            values = clinical_matrix(examinations.cohort.examinations, {name: levels})
            if count := int(np.isnan(values).any(axis=1).sum()):
                notes.append(f"{name} is missing or unknown in {count} {cases}, which get its median.")
            if count := int(is_pooled(examinations.cohort.examinations[name], levels).sum()):
                notes.append(f"{name} is rare or unknown in {count} {cases}, which count as “{POOLED}”.")
        return notes


def attention_tables(examinations: Examinations, attention: np.ndarray) -> dict[str, pd.DataFrame]:
    """Each site's share of an examination's attention, from each recording's."""
    if examinations.data.unit != "examination":  # a recording that is a case of its own has all of it
        return {}
    case, _ = bag_positions(examinations)
    table = examinations.cohort.examinations.iloc[case][["patient_id", "exam_id"]].assign(
        view=examinations.cohort.recordings["view"].to_numpy(), attention=attention
    )
    sites = table.groupby(["patient_id", "exam_id", "view"], dropna=False, as_index=False)
    return {"attention": sites.agg(recordings=("attention", "size"), attention=("attention", "sum"))}


def patients_of(examinations: Examinations) -> pd.Series:
    """Each recording's patient."""
    cohort = examinations.cohort
    return cohort.recordings["exam_id"].map(cohort.examinations.set_index("exam_id")["patient_id"])
