"""A number's estimate, and its prediction interval."""

import numpy as np

from chordae.tasks.scores import Scores


class NumberScores(Scores):
    prefix = "estimate_"
    goal, tie_break, goal_title = "development_r2", "held_out_loss", "R²"

    @classmethod
    def figures(cls, scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        return {cls.goal: float(np.mean(1 - np.nanmean((scores - truth) ** 2, 0) / np.nanvar(truth, 0)))}
