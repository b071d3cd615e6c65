"""The `Observations` part of a task: what the scoring log keeps of one target.

It lies apart from `Drift`, which judges these columns, so that scoring imports no statistics.
"""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from chordae.tasks.drift_observations import RAW, SCORES, TRUTH
from chordae.tasks.scores import Scores, Tables
from chordae.tasks.task import TaskPart

# Each column is indexed by exam_id, or is an array in the order of the labels.
Columns: TypeAlias = pd.DataFrame | Mapping[str, pd.Series | np.ndarray]


class Observations(TaskPart):
    field = "observations"

    def truth(self, labels: pd.DataFrame) -> dict[str, np.ndarray]:
        """The `TRUTH` group, from labels that came with the scoring or after it."""
        scores = Scores.of(self.target)
        return dict(zip(scores.outputs, scores.truth_matrix(labels).T, strict=True))

    def observe(self, labels: pd.DataFrame, raw: Tables, comparable: Tables) -> Mapping[str, Columns]:
        """By group. `comparable` are `raw` as one fold gives them. Both are indexed by exam_id."""
        scores = Scores.of(self.target)
        outputs, columns = scores.outputs, scores.score_columns
        return {
            TRUTH: self.truth(labels),
            SCORES: {name: comparable[0][name] for name in columns},
            RAW: {output: raw[0][name] for output, name in zip(outputs, columns, strict=True)},
        }
