"""The encoder benchmark's statistics. Every cell of the grid scored the same patients, so all is paired."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chordae.evaluation.estimate import Estimate, percentile
from chordae.evaluation.significance import bootstrap_p, holm, resolvable_difference, sign_test
from chordae.tasks.headlines import Headlines, resample_headlines
from chordae.tasks.task import Target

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
    headlines: Headlines  # of the pooled out-of-fold scores, with a variant for each cell

    @classmethod
    def of(cls, grid: pd.DataFrame, target: Target, resamples: int, seed: int) -> "Benchmark":
        """`grid` is a predictions table with `encoder` and `normaliser` columns."""
        cells = grid.assign(variant=grid["encoder"] + "\n" + grid["normaliser"])
        headlines = resample_headlines(cells, target, resamples, seed)
        return cls(grid["encoder"].unique().tolist(), grid["normaliser"].unique().tolist(), headlines)

    def figures(self, normaliser: str) -> tuple[np.ndarray, np.ndarray]:
        """By encoder: observed, and (encoders, resamples)."""
        cells = self._cells(normaliser)
        return self.headlines.observed[cells].to_numpy(), self.headlines.resampled[cells].to_numpy().T

    def fold_deviations(self, normaliser: str) -> np.ndarray:
        return self.headlines.by_fold[self._cells(normaliser)].std().to_numpy()

    def differences(self, first: str, second: str) -> tuple[np.ndarray, np.ndarray]:
        """Within each encoder, the figure under one normaliser less the other's: observed, and resampled."""
        (a, resampled_a), (b, resampled_b) = self.figures(first), self.figures(second)
        return a - b, resampled_a - resampled_b

    def merits(self, figures: np.ndarray) -> np.ndarray:
        """Higher is better, though the metric may be an error."""
        return self.headlines.metric.direction * figures.round(12)

    def _cells(self, normaliser: str) -> list[str]:
        return [f"{encoder}\n{normaliser}" for encoder in self.encoders]


@dataclass(frozen=True)
class NormaliserContrast:
    first: str
    second: str
    ahead: int  # encoders
    sign_p: float
    mean_difference: Estimate
    p: float
    p_holm: float


def normaliser_contrasts(benchmark: Benchmark) -> list[NormaliserContrast]:
    pairs = [pair for pair in NORMALISER_PAIRS if set(pair) <= set(benchmark.normalisers)]
    differences = [benchmark.differences(*pair) for pair in pairs]
    p_values = [bootstrap_p(resampled.mean(axis=0)) for _, resampled in differences]
    return [
        NormaliserContrast(
            *pair,
            ahead=int((benchmark.merits(observed) > 0).sum()),
            sign_p=sign_test(observed.round(12)),
            mean_difference=percentile(observed.mean(), resampled.mean(axis=0)),
            p=p,
            p_holm=adjusted,
        )
        for pair, (observed, resampled), p, adjusted in zip(
            pairs, differences, p_values, holm(p_values), strict=True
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
    observed, resampled = benchmark.figures(normaliser)
    errors = [np.std(a - b, ddof=1) for a, b in itertools.combinations(resampled, 2)]
    # The span of many equal encoders exceeds the error of any one pair, so it gets a test of its own.
    spans_if_equal = np.ptp(resampled - observed[:, None], axis=0)
    return Spread(
        best=benchmark.encoders[benchmark.merits(observed).argmax()],
        worst=benchmark.encoders[benchmark.merits(observed).argmin()],
        span=float(np.ptp(observed)),
        resolution=resolvable_difference(float(np.median(errors))),
        p=(1 + np.sum(spans_if_equal >= np.ptp(observed) - 1e-12)) / (1 + len(spans_if_equal)),
    )
