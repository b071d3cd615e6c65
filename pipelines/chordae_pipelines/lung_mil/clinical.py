"""The clinical model: imputation, standardisation, greedy selection and ridge logistic regression.

All of it is fitted on one member's training patients. The fit is convex, so it is solved and not trained.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from torch import Tensor, nn

_INNER_FOLDS = 5


class ClinicalModel(nn.Module):
    median: Tensor
    mean: Tensor
    scale: Tensor  # 0 for a column that selection left out
    weight: Tensor
    bias: Tensor

    def __init__(self, members: int, columns: int, labels: int) -> None:
        super().__init__()
        for name in ("median", "mean", "scale"):
            self.register_buffer(name, torch.zeros(members, 1, columns))
        self.register_buffer("weight", torch.zeros(members, columns, labels))
        self.register_buffer("bias", torch.zeros(members, 1, labels))

    def standardised(self, values: Tensor) -> Tensor:
        """(members, cases, columns), with NaN for missing."""
        return (torch.where(values.isnan(), self.median, values) - self.mean) * self.scale

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, self.standardised(values), self.weight)

    def adapt_scaling(self, member: int, values: Tensor) -> np.ndarray:
        """Fit the imputer and the scaler to (cases, columns), and return those cases standardised."""
        self.median[member] = values.nanquantile(0.5, dim=0).nan_to_num()
        filled = torch.where(values.isnan(), self.median[member], values)
        deviation, self.mean[member] = torch.std_mean(filled, dim=0, correction=0)
        self.scale[member] = torch.where(deviation > 0, 1 / deviation, 0)
        return ((filled - self.mean[member]) * self.scale[member]).double().numpy()

    def adapt_regression(
        self, member: int, x: np.ndarray, labels: np.ndarray, kept: np.ndarray, penalty: float
    ) -> None:
        self.scale[member] *= torch.from_numpy(kept)
        for index, y in enumerate(labels.T):
            fit = _ridge(penalty).fit(x * kept, y)
            self.weight[member, :, index] = torch.from_numpy(fit.coef_[0])
            self.bias[member, :, index] = fit.intercept_[0]


def select_greedily(
    x: np.ndarray,
    labels: np.ndarray,
    patients: np.ndarray,
    variables: Sequence[str],
    most: int,
    penalty: float,
) -> np.ndarray:
    """A mask of columns. Adds the variable that most lowers a cross-validated log loss, while one does.

    `variables` names the variable of each column, since the levels of a category come and go together.
    """
    inner_folds = max(2, min(_INNER_FOLDS, pd.Series(labels[:, 0]).value_counts().min()))
    splits = list(StratifiedGroupKFold(inner_folds).split(x, labels[:, 0], patients))
    owners = np.asarray(variables)
    chosen: list[str] = []
    best = _held_out_loss(np.zeros((len(x), 1)), labels, splits, penalty)  # of the intercept alone
    while len(chosen) < most and (left := [name for name in dict.fromkeys(variables) if name not in chosen]):
        loss, name = min(
            (_held_out_loss(x[:, np.isin(owners, [*chosen, name])], labels, splits, penalty), name)
            for name in left
        )
        if loss > best - 1e-6:
            break
        best = loss
        chosen.append(name)
    return np.isin(owners, chosen)


def _held_out_loss(
    x: np.ndarray, labels: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]], penalty: float
) -> float:
    total = 0.0
    for y in labels.T:
        for fitted, held in splits:
            if np.ptp(y[fitted]) and len(held):
                logit = _ridge(penalty).fit(x[fitted], y[fitted]).decision_function(x[held])
                total += np.logaddexp(0, logit * (1 - 2 * y[held])).sum()
    return total


def _ridge(penalty: float) -> LogisticRegression:
    return LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-8)
