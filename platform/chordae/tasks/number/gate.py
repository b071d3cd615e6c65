"""What a challenger must show of a number."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from chordae.evaluation.metric import LOWER
from chordae.tasks.gate import Gate, Measure


class NumberGate(Gate):
    def measures(self, evidence: Any, comparator: Any) -> Iterator[Measure]:
        name = self.target.name
        truth = evidence.challenger.rows[f"y_{name}"].to_numpy(float)
        ours, theirs = (
            abs(model.rows[f"estimate_{name}"].to_numpy(float) - truth)
            for model in (evidence.challenger, comparator)
        )
        difference = evidence.resamples.row_mean(ours - theirs, np.isfinite(ours))
        yield Measure("MAE", name, difference, evidence.params.mae_margin * np.nanstd(truth), direction=LOWER)
