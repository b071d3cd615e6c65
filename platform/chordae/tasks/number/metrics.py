"""The metrics of a number."""

import numpy as np

from chordae.evaluation.metric import LOWER, Metric
from chordae.evaluation.resampling import BootstrapWeights
from chordae.evaluation.sample import Sample
from chordae.tasks.metrics import Metrics


def mae(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(abs(sample["predicted"] - sample["truth"]))


class NumberMetrics(Metrics):
    metrics = (Metric("mae", "mean absolute error", LOWER, mae, key=True),)
    columns_needed = "y_<label> and estimate_<label>"
