"""Where the model looked, and which clinical variables it kept."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from chordae.model.method import Examinations
from chordae_pipelines.lung_mil.bags import Bags
from chordae_pipelines.lung_mil.clinical import ClinicalModel
from chordae_pipelines.lung_mil.inputs import bag_positions
from chordae_pipelines.lung_mil.model import ImageHead

_CASES_AT_ONCE = 32


@torch.no_grad()
def attention_of(head: ImageHead, bags: Bags, examinations: Examinations, shares: np.ndarray) -> np.ndarray:
    """Each recording's share of an examination's attention, averaged over the members that score it."""
    attention = np.zeros(tuple(bags.slots.shape))
    for start in range(0, len(examinations), _CASES_AT_ONCE):
        cases = np.arange(start, min(start + _CASES_AT_ONCE, len(examinations)))
        _, weights = head.pool(bags.batch(np.tile(cases, (len(shares), 1))))
        attention[cases, : weights.shape[-1]] = np.einsum("mc,mcr->cr", shares[:, cases], weights.numpy())
    return attention[bag_positions(examinations)]


def selection_shares(model: ClinicalModel, variables: Sequence[str]) -> pd.DataFrame:
    """The share of members that kept each variable. `variables` names the variable of each column."""
    kept = pd.DataFrame(model.kept.numpy().T).groupby(np.asarray(variables), sort=False).any()
    return kept.mean(axis=1).rename_axis("variable").reset_index(name="share")
