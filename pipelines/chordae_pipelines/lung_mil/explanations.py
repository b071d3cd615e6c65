"""Where the model looked, and which clinical variables it kept."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from chordae.model.lending import on_device
from chordae.model.method import Examinations, Inputs
from chordae_pipelines.lung_mil.clinical import ClinicalModel
from chordae_pipelines.lung_mil.inputs import bag_positions
from chordae_pipelines.lung_mil.model import ImageHead, LungNetwork


@torch.no_grad()
def scores_and_attention(
    network: LungNetwork, inputs: Inputs, examinations: Examinations, shares: np.ndarray, cases_at_once: int
) -> tuple[np.ndarray, np.ndarray]:
    """The scores (members, cases, outputs), and each recording's share of its examination's attention.

    That is averaged over the members that score it, and is zero if the head has no attention.
    """
    case, position = bag_positions(examinations)
    scores, attention = [], np.zeros((len(examinations), position.max() + 1))
    for start in range(0, len(examinations), cases_at_once):
        cases = np.arange(start, min(start + cases_at_once, len(examinations)))
        batch = network.encoded(on_device(inputs(np.tile(cases, (len(shares), 1)))))
        scores.append(network.scores(network.logits(batch)))
        if isinstance(network.images, ImageHead):
            weights = network.images.pool(batch)[1].cpu().numpy()
            attention[cases, : weights.shape[-1]] = np.einsum("mc,mcr->cr", shares[:, cases], weights)
    return torch.cat(scores, dim=1).cpu().numpy(), attention[case, position]


def selection_shares(model: ClinicalModel, variables: Sequence[str]) -> pd.DataFrame:
    """The share of members that kept each variable. `variables` names the variable of each column."""
    kept = pd.DataFrame(model.kept.cpu().numpy().T).groupby(np.asarray(variables), sort=False).any()
    return kept.mean(axis=1).rename_axis("variable").reset_index(name="share")
