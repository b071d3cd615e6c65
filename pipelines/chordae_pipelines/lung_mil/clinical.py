"""The clinical model: imputation, standardisation, greedy selection and ridge logistic regression.

All of it is fitted on one member's training patients. The fit is convex, so it is solved and not trained.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from chordae.model.scaler import Scaler

_INNER_FOLDS = 5


class ClinicalModel(nn.Module):
    def __init__(self, members: int, columns: int, labels: int) -> None:
        super().__init__()
        self.standardised = Scaler(members, 1, columns)
        self.weight = nn.Buffer(torch.zeros(members, columns, labels))
        self.bias = nn.Buffer(torch.zeros(members, 1, labels))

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

    def adapt_regression(self, member: int, x: np.ndarray, labels: np.ndarray, penalty: float) -> None:
        for index, y in enumerate(labels.T):
            fit = _ridge(penalty).fit(x, y)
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
    from sklearn.model_selection import StratifiedGroupKFold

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


def _ridge(penalty: float) -> Any:
    from sklearn.linear_model import LogisticRegression  # late: it takes a second, and scoring needs none

    return LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-8)
