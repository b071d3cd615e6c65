"""How well a model, human readers and the truth agree with each other, by one symmetric measure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.jackknife import FEWEST_PATIENTS, jackknife_metric
from chordae.evaluation.metric import CORRELATION, HIGHER, UNLIMITED
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap, BootstrapWeights
from chordae.evaluation.sample import Sample

TRUTH, MODEL, READERS, EACH_OTHER = "truth", "model", "readers", "each other"
DIFFERENCE = "difference"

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


def agreements(
    label: str, ratings: Ratings, patient: np.ndarray, bootstrap: Bootstrap, is_cross_validated: bool
) -> list[Agreement]:
    """Of every two raters, on the rows that both have. Then, as means over pairs of readers, a paired figure.

    That sets each pair's agreement beside the model's with the same two readers, on the same rows.
    """
    readers = {f"reader {name}": values for name, values in ratings.readers.items()}
    whole = Sample("", label, (), patient, {MODEL: ratings.model, **readers, TRUTH: ratings.truth})
    shared = {pair: np.isfinite(whole[pair[0]] + whole[pair[1]]) for pair in combinations(whole.columns, 2)}

    def found(names: Raters, terms: Sequence[_Term], limits: tuple[float, float] = CORRELATION) -> Agreement:
        rows = np.any([shared[pair] for *_, pair in terms], axis=0)
        metric = jackknife_metric("", "", HIGHER, partial(_mean, ratings, terms), limits=limits)
        statistic = (sample := replace(whole.take(rows), metrics=[metric])).statistic()
        estimate = sample.estimates(bootstrap.observed(statistic), *bootstrap.resampled([statistic]))[RAW, ""]
        if is_cross_validated and any(MODEL in raters for _, raters, _ in terms):
            estimate = estimate.widened(metric.inflation, limits)
        return Agreement(label, ratings.metric, ratings.title, *names, int(rows.sum()), estimate)

    with_truth_first = sorted(shared, key=lambda pair: TRUTH not in pair)
    each = [found(pair, [(1, pair, pair)]) for pair in with_truth_first if shared[pair].any()]
    pairs = [pair for pair in combinations(readers, 2) if len({*patient[shared[pair]]}) >= FEWEST_PATIENTS]
    if not pairs:
        return each
    of_model = [(0.5 / len(pairs), (MODEL, reader), pair) for pair in pairs for reader in pair]
    of_readers, less_readers = ([(sign / len(pairs), pair, pair) for pair in pairs] for sign in (1, -1))
    return [
        *each,
        found((MODEL, READERS), of_model),
        found((READERS, EACH_OTHER), of_readers),
        found((DIFFERENCE, READERS), [*of_model, *less_readers], UNLIMITED),
    ]


def _mean(ratings: Ratings, terms: Sequence[_Term], sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    total = np.zeros(weights.counts.shape[1])
    for weight, (one, other), (first, second) in terms:
        rows = np.isfinite(sample[first] + sample[second])
        total += weight * ratings.formula(
            sample[one][rows], sample[other][rows], replace(weights, patient=weights.patient[rows])
        )
    return total
