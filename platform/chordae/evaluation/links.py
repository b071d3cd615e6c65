"""Link functions as in `scipy.special`, which an exported model does without. They never warn."""

from typing import Any

import numpy as np


def expit(log_odds: Any) -> Any:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def log_expit(log_odds: Any) -> Any:
    with np.errstate(invalid="ignore"):
        return -np.logaddexp(0, -log_odds)


def logit(probability: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(np.divide(probability, 1 - probability))


def softmax(logits: np.ndarray, axis: int) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def log_softmax(logits: np.ndarray, axis: int) -> np.ndarray:
    shifted = logits - logits.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
