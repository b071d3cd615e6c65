import numpy as np

from chordae.tasks.loss import Loss


class ToyLoss(Loss):
    def fit(self, truth):
        return [float(np.nanmean(truth)), float(np.nanstd(truth))]

    def scores(self, logits):
        mean, spread = self.constants
        return mean + spread * logits

    def loss(self, logits, truth, positive_weight=None):
        error = (self.scores(logits) - truth.nan_to_num()) / self.constants[1]
        return (error.square() * truth.isfinite()).sum(dim=-1)
