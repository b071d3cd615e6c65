"""The encoder benchmark's statistics. Every cell of the grid scored the same patients, so all is paired."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chordae.evaluation.bootstrap import bootstrap_roc
from chordae.evaluation.discrimination import auroc
from chordae.evaluation.estimate import Estimate, percentile
from chordae.evaluation.significance import bootstrap_p, holm, resolvable_difference, sign_test
from chordae.tasks.scores import Scores

# The paper's Table IV: does conditioning help, and must it come from the data set?
NORMALISER_PAIRS = (
    ("standardise", "none"),
    ("batch_norm", "none"),
    ("layer_norm", "none"),
    ("standardise", "layer_norm"),
)


@dataclass(frozen=True)
class Benchmark:
    encoders: list[str]
    normalisers: list[str]
    observed: np.ndarray  # (encoders, normalisers): AUROC of the pooled out-of-fold scores
    fold_deviation: np.ndarray  # (encoders, normalisers): its standard deviation over folds
    resampled: np.ndarray  # (encoders, normalisers, resamples)

    @classmethod
    def of(cls, grid: pd.DataFrame, label: Scores, resamples: int, seed: int) -> "Benchmark":
        """`grid` is a predictions table with `encoder` and `normaliser` columns."""
        encoders, normalisers = grid["encoder"].unique().tolist(), grid["normaliser"].unique().tolist()
        cells = pd.MultiIndex.from_product([encoders, normalisers])
        cases = grid.drop_duplicates("exam_id").set_index("exam_id")
        scores = grid.pivot(index="exam_id", columns=["encoder", "normaliser"], values=label.score_columns[0])
        scores, y = scores.loc[cases.index, cells], cases[label.truth_column]
        areas = bootstrap_roc(y, scores, cases["patient_id"], resamples=resamples, seed=seed).auroc
        by_fold = scores.groupby(cases["fold"]).agg(lambda fold: auroc(y[fold.index], fold))
        shape = (len(encoders), len(normalisers))
        deviation = by_fold.std().to_numpy().reshape(shape)
        return cls(
            encoders, normalisers, areas.observed.reshape(shape), deviation, areas.values.reshape(*shape, -1)
        )

    def gains(self, first: str, second: str) -> tuple[np.ndarray, np.ndarray]:
        """Within each encoder, the AUROC under one normaliser less the other's: observed, and resampled."""
        a, b = self.normalisers.index(first), self.normalisers.index(second)
        return self.observed[:, a] - self.observed[:, b], self.resampled[:, a] - self.resampled[:, b]


@dataclass(frozen=True)
class NormaliserContrast:
    first: str
    second: str
    ahead: int  # encoders
    sign_p: float
    mean_gain: Estimate
    p: float
    p_holm: float


def normaliser_contrasts(benchmark: Benchmark) -> list[NormaliserContrast]:
    pairs = [pair for pair in NORMALISER_PAIRS if set(pair) <= set(benchmark.normalisers)]
    gains = [benchmark.gains(*pair) for pair in pairs]
    p_values = [bootstrap_p(resampled.mean(axis=0)) for _, resampled in gains]
    return [
        NormaliserContrast(
            *pair,
            ahead=int((observed.round(12) > 0).sum()),
            sign_p=sign_test(observed.round(12)),
            mean_gain=percentile(observed.mean(), resampled.mean(axis=0)),
            p=p,
            p_holm=adjusted,
        )
        for pair, (observed, resampled), p, adjusted in zip(
            pairs, gains, p_values, holm(p_values), strict=True
        )
    ]


@dataclass(frozen=True)
class Spread:
    best: str
    worst: str
    span: float
    resolution: float  # the median, over pairs of encoders, of the difference resolvable at 80% power
    p: float  # how often equal encoders would span as much


def encoder_spread(benchmark: Benchmark, normaliser: str) -> Spread:
    column = benchmark.normalisers.index(normaliser)
    observed, resampled = benchmark.observed[:, column], benchmark.resampled[:, column]
    errors = [np.std(a - b, ddof=1) for a, b in itertools.combinations(resampled, 2)]
    # The span of many equal encoders exceeds the error of any one pair, so it gets a test of its own.
    spans_if_equal = np.ptp(resampled - observed[:, None], axis=0)
    return Spread(
        best=benchmark.encoders[observed.argmax()],
        worst=benchmark.encoders[observed.argmin()],
        span=float(np.ptp(observed)),
        resolution=resolvable_difference(float(np.median(errors))),
        p=(1 + np.sum(spans_if_equal >= np.ptp(observed) - 1e-12)) / (1 + len(spans_if_equal)),
    )
