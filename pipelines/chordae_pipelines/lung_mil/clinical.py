"""The clinical model: imputation, standardisation, greedy selection and a ridge model.

All of it is fitted on one member's training patients. The fit is convex, so it is solved and not trained.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from chordae.model.scaler import Scaler
from chordae.tasks.joint_loss import JointLoss

_INNER_FOLDS = 5
_LEAST_GAIN = 1e-4  # in the summed loss: more than the solver's own error
_SOLVER = {"ftol": 0, "gtol": 1e-8, "maxiter": 1000}


class ClinicalModel(nn.Module):
    def __init__(self, members: int, columns: int, logits: int) -> None:
        super().__init__()
        self.standardised = Scaler(members, 1, columns)
        self.weight = nn.Buffer(torch.zeros(members, columns, logits))
        self.bias = nn.Buffer(torch.zeros(members, 1, logits))

    @property
    def kept(self) -> Tensor:
        """(members, columns): those that varied, and that selection did not leave out."""
        return self.standardised.scale[:, 0].isfinite()

    def forward(self, values: Tensor) -> Tensor:
        """(members, cases, columns), with NaN for missing."""
        return torch.baddbmm(self.bias, self.standardised(values), self.weight)

    def adapt_scaling(self, member: int, values: Tensor) -> np.ndarray:
        """Fit the imputer and the scaler to (cases, columns), and return those cases standardised."""
        filled = torch.where(values.isnan(), values.nanquantile(0.5, dim=0), values)
        self.standardised.fit(filled.T.numpy(), member, clip=False)
        return self.standardised(values)[member].double().numpy()

    def adapt_regression(self, member: int, x: np.ndarray, truth: np.ndarray, ridge: "Ridge") -> None:
        self.weight[member], self.bias[member] = ridge.fit(torch.tensor(x), torch.tensor(truth))


@dataclass(frozen=True)
class Ridge:
    """A linear model under the tasks' own losses. For a binary label it is logistic regression."""

    loss: JointLoss
    penalty: float

    def fit(self, x: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
        """The weight and the bias of each problem. `x` is (..., cases, columns): all are solved at once."""
        from scipy.optimize import minimize

        shape = (*x.shape[:-2], x.shape[-1] + 1, self.loss.width)

        @torch.enable_grad()
        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            point = torch.tensor(flat, requires_grad=True)
            weight, bias = point.view(shape).split([x.shape[-1], 1], dim=-2)
            total = self.total_loss(x @ weight + bias, truth).sum() + self.penalty / 2 * weight.square().sum()
            return total.item(), torch.autograd.grad(total, point)[0].numpy()

        found = minimize(objective, np.zeros(np.prod(shape)), method="L-BFGS-B", jac=True, options=_SOLVER).x
        weight, bias = torch.from_numpy(found).view(shape).split([x.shape[-1], 1], dim=-2)
        return weight, bias

    def total_loss(self, logits: Tensor, truth: Tensor) -> Tensor:
        """Over the cases and the targets. A case whose truth is NaN adds nothing."""
        return self.loss.each(logits, truth.expand(*logits.shape[:-1], -1)).sum(dim=(-2, -1))


def select_greedily(
    x: np.ndarray, truth: np.ndarray, patients: np.ndarray, variables: Sequence[str], most: int, ridge: Ridge
) -> np.ndarray:
    """A mask of columns. Adds the variable that most lowers a cross-validated loss, while one does.

    `variables` names the variable of each column, since the levels of a category come and go together.
    """
    fitted, held = _inner_folds(truth, patients)
    owners = np.asarray(variables)

    def held_out_losses(candidates: list[list[str]]) -> np.ndarray:
        columns = [x[:, np.isin(owners, names)] for names in candidates]
        widest = max(each.shape[1] for each in columns)
        padded = np.stack([np.pad(each, ((0, 0), (0, widest - each.shape[1]))) for each in columns])
        inputs = torch.tensor(padded)[:, None].expand(-1, len(fitted), -1, -1)  # (candidates, folds, ...)
        weight, bias = ridge.fit(inputs, fitted)
        return ridge.total_loss(inputs @ weight + bias, held).sum(dim=1).numpy()

    chosen: list[str] = []
    (best,) = held_out_losses([[]])  # of the intercept alone
    while len(chosen) < most and (left := sorted(set(variables) - set(chosen))):
        losses = held_out_losses([[*chosen, name] for name in left])
        if losses.min() > best - _LEAST_GAIN:
            break
        best = losses.min()
        chosen.append(left[losses.argmin()])
    return np.isin(owners, chosen)


def _inner_folds(truth: np.ndarray, patients: np.ndarray) -> tuple[Tensor, Tensor]:
    """The truth to fit, and the truth to hold out: (folds, cases, outputs), and NaN for the other cases."""
    from sklearn.model_selection import (
        StratifiedGroupKFold,
    )  # late: it takes a second, and scoring needs none

    high = truth[:, 0] > np.nanmean(truth[:, 0])
    folds = max(2, min(_INNER_FOLDS, pd.Series(high).value_counts().min()))
    fitted, held = np.full((2, folds, *truth.shape), np.nan)
    for fold, (seen, unseen) in enumerate(StratifiedGroupKFold(folds).split(truth, high, patients)):
        fitted[fold, seen], held[fold, unseen] = truth[seen], truth[unseen]
        # No variable can predict a class that the fit never saw, and its loss would drown all others.
        least, most = np.fmin.reduce(truth[seen]), np.fmax.reduce(truth[seen])
        held[fold, ((least == most) & (np.abs(truth - most) > 0)).any(axis=1)] = np.nan
    return torch.tensor(fitted), torch.tensor(held)
