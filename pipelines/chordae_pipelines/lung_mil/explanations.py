"""Where the model looked, and which clinical variables it kept."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from chordae.model.method import Examinations
from chordae_pipelines.lung_mil.clinical import ClinicalModel
from chordae_pipelines.lung_mil.inputs import Bags, bag_positions
from chordae_pipelines.lung_mil.model import ImageHead

_CASES_AT_ONCE = 32


@torch.no_grad()
def attention_by_site(
    head: ImageHead, bags: Bags, examinations: Examinations, shares: np.ndarray
) -> pd.DataFrame:
    """Each site's share of an examination's attention, averaged over the members that score it."""
    attention = np.zeros(tuple(bags.slots.shape))
    for start in range(0, len(examinations), _CASES_AT_ONCE):
        cases = np.arange(start, min(start + _CASES_AT_ONCE, len(examinations)))
        _, weights = head.pool(bags.batch(np.tile(cases, (len(shares), 1))))
        attention[cases, : weights.shape[-1]] = np.einsum("mc,mcr->cr", shares[:, cases], weights.numpy())
    case, position = bag_positions(examinations)
    table = examinations.cohort.examinations.iloc[case][["patient_id", "exam_id"]].assign(
        view=examinations.cohort.recordings["view"].to_numpy(), attention=attention[case, position]
    )
    sites = table.groupby(["patient_id", "exam_id", "view"], dropna=False, as_index=False)
    return sites.agg(recordings=("attention", "size"), attention=("attention", "sum"))


def selection_shares(model: ClinicalModel, variables: Sequence[str]) -> pd.DataFrame:
    """The share of members that kept each variable. `variables` names the variable of each column."""
    kept = pd.DataFrame(model.kept.numpy().T).groupby(np.asarray(variables), sort=False).any()
    return kept.mean(axis=1).rename_axis("variable").reset_index(name="share")
