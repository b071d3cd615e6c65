"""How well a model, human readers and the truth agree with each other, by one symmetric measure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.jackknife import FEWEST_PATIENTS, jackknife_metric
from chordae.evaluation.metric import CORRELATION, HIGHER, UNLIMITED
from chordae.evaluation.resampling import Bootstrap, BootstrapWeights
from chordae.evaluation.sample import Sample

TRUTH, MODEL, READERS, EACH_OTHER = "truth", "model", "readers", "each other"
DIFFERENCE = "model less readers"

Raters = tuple[str, str]
_Term = tuple[float, Raters, Raters]  # a weight, who agrees, and whose shared rows it is taken on


@dataclass(frozen=True)
class Ratings:
    """Numbers for the same rows. A reader has NaN for a row that they did not call."""

    metric: str
    title: str
    formula: Callable[[np.ndarray, np.ndarray, BootstrapWeights], np.ndarray]  # between -1 and 1
    truth: np.ndarray
    model: np.ndarray
    readers: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Agreement:
    label: str
    metric: str
    title: str
    rater_a: str
    rater_b: str
    n: int
    estimate: Estimate


def agreements(label: str, ratings: Ratings, patient: np.ndarray, resamples: int, seed: int) -> list[Agreement]:
    """Of every two raters, on the rows that both have. Then, as means over pairs of readers, a paired figure.

    That sets each pair's agreement beside the model's with the same two readers, on the same rows.
    """
    readers = {f"reader {name}": values for name, values in ratings.readers.items()}
    columns = {TRUTH: ratings.truth, MODEL: ratings.model, **readers}
    whole = Sample("", label, (), patient, columns)
    shared = {pair: np.isfinite(whole[pair[0]] + whole[pair[1]]) for pair in combinations(columns, 2)}
    bootstrap = Bootstrap(int(patient.max()) + 1, resamples, seed)

    def found(names: Raters, rows: np.ndarray, terms: Sequence[_Term], limits: tuple[float, float]) -> Agreement:
        metric = jackknife_metric("", "", HIGHER, partial(_mean, ratings, terms), limits=limits)
        sample = replace(whole.take(rows), metrics=[metric])
        statistic = sample.statistic()
        (estimate,) = sample.estimates(bootstrap.observed(statistic), *bootstrap.resampled([statistic])).values()
        return Agreement(label, ratings.metric, ratings.title, *names, int(rows.sum()), estimate)

    each = [found(pair[::-1] if pair[0] == TRUTH else pair, rows, [(1, pair, pair)], CORRELATION) for pair, rows in shared.items() if rows.any()]
    pairs = [pair for pair in combinations(readers, 2) if len(np.unique(patient[shared[pair]])) >= FEWEST_PATIENTS]
    if not pairs:
        return each
    rows = np.any([shared[pair] for pair in pairs], axis=0)
    of_model = [(0.5 / len(pairs), (MODEL, reader), pair) for pair in pairs for reader in pair]
    of_readers = [(1 / len(pairs), pair, pair) for pair in pairs]
    less_readers = [(-1 / len(pairs), pair, pair) for pair in pairs]
    return [
        *each,
        found((MODEL, READERS), rows, of_model, CORRELATION),
        found((READERS, EACH_OTHER), rows, of_readers, CORRELATION),
        found((DIFFERENCE, READERS), rows, [*of_model, *less_readers], UNLIMITED),
    ]


def _mean(ratings: Ratings, terms: Sequence[_Term], sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    total = np.zeros(weights.counts.shape[1])
    for weight, (one, other), (first, second) in terms:
        rows = np.isfinite(sample[first] + sample[second])
        total += weight * ratings.formula(sample[one][rows], sample[other][rows], replace(weights, patient=weights.patient[rows]))
    return total
