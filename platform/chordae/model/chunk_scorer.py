"""Scores one chunk of examinations, and joins the results of several."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations, Pictures
from chordae.model.optional.sensitivity import HasVariations
from chordae.model.optional.warnings import input_warnings
from chordae.model.saved import SavedModel
from chordae.tasks.outputs import finished
from chordae.tasks.scores import Tables

# Is given each chunk with its raw predictions, maybe on another node, and returns what it keeps of them.
Observer = Callable[[Examinations, Tables], pd.DataFrame]


@dataclass(frozen=True)
class ScoredChunk:
    raw: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    variations: dict[str, pd.DataFrame]
    observations: list[pd.DataFrame]


@dataclass(frozen=True)
class ChunkScorer:
    """What is done to each chunk, maybe on another node."""

    model: SavedModel
    folder: Path
    pictures: Path | None = None
    observer: Observer | None = None
    with_variations: bool = False

    def __call__(self, examinations: Examinations) -> ScoredChunk:
        ensemble, caption = self.model.ensemble, caption_for(synthetic=self.model.synthetic)
        drawn = Pictures(self.pictures, caption, self.folder, self.model.settings) if self.pictures else None
        tables = ensemble.predict(examinations, drawn)
        method = ensemble.method
        others = method.variations() if self.with_variations and isinstance(method, HasVariations) else {}
        variations = {
            name: replace(ensemble, method=other).predict(examinations)[0] for name, other in others.items()
        }
        observations = [self.observer(examinations, tables)] if self.observer else []
        return ScoredChunk(*tables, variations, observations)


def caption_for(*, synthetic: bool) -> str:
    return "SYNTHETIC training data. " * synthetic + "Research software, not a medical device."


def joined(model: SavedModel, chunks: list[ScoredChunk]) -> Tables:
    raw = pd.concat([chunk.raw for chunk in chunks], ignore_index=True)
    return finished(model.targets, raw), joined_tables([chunk.tables for chunk in chunks])


def joined_tables(chunks: list[dict[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """A table that is about the model, and not about its cases, comes again with every chunk."""
    return {
        name: pd.concat([chunk[name] for chunk in chunks if name in chunk]).drop_duplicates(ignore_index=True)
        for name in dict.fromkeys(name for chunk in chunks for name in chunk)
    }


def input_notes(model: SavedModel, scored: Cohort) -> list[str]:
    """What was repaired in these examinations, or is new to the model. They name no one."""
    warnings = input_warnings(model.ensemble.method, Examinations(scored, {}, model.data))
    return [*eligibility.describe_repairs(scored), *warnings]
