"""From examinations to bags of clips: drawn afresh in each epoch of training, and whole otherwise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from chordae.model.method import Batch, Examinations
from chordae_pipelines.echo_hmil.clip_encoders import draw_jitter
from chordae_pipelines.echo_hmil.model import UNKNOWN
from chordae_pipelines.echo_hmil.params import EchoParams
from chordae_pipelines.echo_hmil.whole_bags import WholeBags


class Bags(WholeBags):
    """The method's `Inputs`."""

    def __init__(
        self,
        examinations: Examinations,
        params: EchoParams,
        truth: np.ndarray | None = None,
        views: Sequence[str] = (),
    ) -> None:
        """`truth` is for a plain head."""
        super().__init__(examinations, params, views)
        table, recordings = examinations.cohort.examinations, examinations.cohort.recordings
        self._labels = (
            {"diagnosis": diagnosis_codes(table[examinations.data.labels[0]])}
            if truth is None
            else {"labels": truth}
        )
        self._views = self.places if views else pd.factorize(recordings["view"])[0]
        # A view that training left out would be zeros there, and present in inference.
        self._drawn = max(params.clips, len(views))

    @property
    def diagnoses(self) -> np.ndarray:
        return self._labels["diagnosis"]

    def __call__(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        generators = [
            None if draws is None else np.random.default_rng(draws[at]) for at in np.ndindex(cases.shape)
        ]
        bags = [self.rows(case, generator) for case, generator in zip(cases.flat, generators, strict=True)]
        example, shape = self.clip(bags[0][0]), (cases.size, max(map(len, bags)))
        clips, present = np.zeros((*shape, *example.shape), example.dtype), np.zeros(shape, bool)
        views, jitters = np.full(shape, UNKNOWN), []
        for at, (bag, generator) in enumerate(zip(bags, generators, strict=True)):
            views[at, : len(bag)] = self.places[bag]
            for slot, row in enumerate(bag):
                clips[at, slot], present[at, slot] = (
                    self.clip(row, generator.random()) if generator else self.clip(row),
                    True,
                )
                jitters += [draw_jitter(self.params, generator)] if generator else []
        batch = {"clips": clips, "present": present, "views": views}
        batch |= {name: values[cases.ravel()] for name, values in self._labels.items()}
        if jitters and self.params.augment:
            batch["jitter"] = np.zeros((*shape, len(jitters[0])), np.float32)
            batch["jitter"][present] = jitters
        return {name: torch.from_numpy(array).unflatten(0, cases.shape) for name, array in batch.items()}

    def rows(self, case: int, generator: np.random.Generator | None = None) -> np.ndarray:
        if generator is None:
            return super().rows(case)
        rows, single = self._distinct(case), self.params.pooling == "single"
        return rows[balanced_draw(self._views[rows], 1 if single else self._drawn, generator)]

    def clips(self, rows: np.ndarray) -> Tensor:
        """As in inference."""
        return torch.from_numpy(np.stack([self.clip(row) for row in rows]))


def balanced_draw(views: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """The places of up to `count` clips. No view has a second turn before every view has had its first."""
    shuffled = generator.permutation(len(views))
    same_view = views[shuffled, None] == views[shuffled]
    turn = np.tril(same_view, -1).sum(axis=1)
    # Within a turn the views are in random order, or the view with most clips would tend to come first.
    _, view = np.unique(views[shuffled], return_inverse=True)
    return shuffled[np.lexsort((generator.random(len(views))[view], turn))[:count]]


def diagnosis_codes(label: pd.Series) -> np.ndarray:
    codes = label.cat.codes if isinstance(label.dtype, pd.CategoricalDtype) else label.fillna(UNKNOWN)
    return codes.to_numpy(np.int64)
