import numpy as np

from chordae.evaluation.metric import LOWER, Metric
from chordae.tasks.gate import Gate, Measure
from chordae.tasks.labels import Labels
from chordae.tasks.metrics import Metrics
from chordae.tasks.scores import Scores


class ToyLabels(Labels):
    @classmethod
    def recognises(cls, table, column):
        return table.is_numeric(column) and table.numbers(column).nunique() > 20

    def parse(self, table):
        return table.numbers(self.target.name)


class ToyScores(Scores):
    prefix = "guess_"
    goal, tie_break, goal_title = "development_fit", "held_out_loss", "R²"

    @classmethod
    def figures(cls, scores, truth):
        return {cls.goal: float(1 - np.nanmean((scores - truth) ** 2) / np.nanvar(truth))}


def _mae(sample, weights):
    return weights.mean(abs(sample["predicted"] - sample["truth"]))


class ToyMetrics(Metrics):
    metrics = (Metric("mae", "mean absolute error", LOWER, _mae, key=True),)
    columns_needed = "y_<label> and guess_<label>"


class ToyGate(Gate):
    def measures(self, evidence, comparator):
        name = self.target.name
        ours, theirs = (
            abs(model.rows[f"guess_{name}"] - model.rows[f"y_{name}"]).to_numpy(float)
            for model in (evidence.challenger, comparator)
        )
        difference = evidence.resamples.row_mean(ours - theirs, np.isfinite(ours))
        yield Measure("MAE", name, difference, evidence.params.guess_margin, direction=LOWER)
