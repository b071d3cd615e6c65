"""Scores one chunk of examinations, and joins the results of several."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from chordae.cohort import eligibility as screening
from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations, Pictures, Tables
from chordae.model.saved import SavedModel

# Is shown each chunk with its raw predictions, maybe on another node, and returns what it keeps of them.
Watch = Callable[[Examinations, Tables], pd.DataFrame]


@dataclass(frozen=True)
class ScoredChunk:
    raw: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    variations: dict[str, pd.DataFrame]
    watched: list[pd.DataFrame]


@dataclass(frozen=True)
class ChunkScorer:
    """What is done to each chunk, maybe on another node."""

    model: SavedModel
    folder: Path
    pictures: Path | None = None
    watch: Watch | None = None
    with_variations: bool = False

    def __call__(self, examinations: Examinations) -> ScoredChunk:
        ensemble, caption = self.model.ensemble, caption_for(synthetic=self.model.synthetic)
        drawn = Pictures(self.pictures, caption, self.folder, self.model.settings) if self.pictures else None
        tables = ensemble.predict(examinations, drawn)
        others = ensemble.method.variations() if self.with_variations else {}
        variations = {
            name: replace(ensemble, method=own).predict(examinations)[0] for name, own in others.items()
        }
        return ScoredChunk(*tables, variations, [self.watch(examinations, tables)] if self.watch else [])


def caption_for(*, synthetic: bool) -> str:
    return "SYNTHETIC training data. " * synthetic + "Research software, not a medical device."


def joined_tables(chunks: list[dict[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """A table that is about the model, and not about its cases, comes again with every chunk."""
    return {
        name: pd.concat([chunk[name] for chunk in chunks if name in chunk]).drop_duplicates(ignore_index=True)
        for name in dict.fromkeys(name for chunk in chunks for name in chunk)
    }


def cohort_remarks(model: SavedModel, scored: Cohort) -> list[str]:
    unfamiliar = model.ensemble.method.unfamiliar(Examinations(scored, {}, model.data))
    return [*screening.repairs(scored), *unfamiliar]
