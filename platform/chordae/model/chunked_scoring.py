"""Reads and scores raw files a chunk of examinations at a time, so memory does not grow with the cohort."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.cohort.unreadable import faults
from chordae.core.console import progress
from chordae.core.device import chosen_device
from chordae.core.shared_storage import on_cluster
from chordae.core.threads import map_in_threads
from chordae.core.torch_threads import torch_threads
from chordae.model.method import Examinations, Pictures
from chordae.model.optional.exclusions import unusable
from chordae.model.optional.sensitivity import HasVariations
from chordae.model.optional.warnings import input_warnings
from chordae.model.saved import SavedModel
from chordae.recordings.parallel import PackedRecording
from chordae.recordings.recording import UnreadableRecordingError
from chordae.tasks.outputs import postprocess_predictions
from chordae.tasks.scores import Tables

RECORDINGS_A_CHUNK = 256  # and the rest of the last examination
RECORDINGS_A_THREAD = 64  # in the chunks of a light method
# Is given each chunk with its raw predictions, maybe on another node, and returns what it keeps of them.
Observer = Callable[[Examinations, Tables], pd.DataFrame]


@dataclass(frozen=True)
class ScoredChunk:
    raw: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    variations: dict[str, pd.DataFrame]
    observations: list[pd.DataFrame]


# None where no examination could be read; and by hash, the cause for each unreadable recording.
_Outcome = tuple[ScoredChunk | None, dict[str, str]]


@dataclass(frozen=True)
class ChunkScorer:
    model: SavedModel
    folder: Path  # that the cohort's paths start from
    pictures: Path | None = None
    observer: Observer | None = None
    with_variations: bool = False
    skip_incomplete: bool = False  # whether to leave out an examination with a damaged recording

    def score(self, cohort: Cohort) -> tuple[list[ScoredChunk], dict[str, str]]:
        """With the cause for each unreadable recording, by hash. A cluster's nodes draw no pictures."""
        in_threads = self._has_chunks_in_threads()
        chunks = _chunks_of(cohort, RECORDINGS_A_THREAD if in_threads else RECORDINGS_A_CHUNK)
        with progress("Scoring recordings", len(cohort.recordings)) as advance:

            def here(chunk: Cohort, threads: int | None = 1) -> _Outcome:
                return self._chunk(chunk, chunk.sources(self.folder), threads, advance)

            if on_cluster() and not self.pictures and len(chunks) > 1:
                outcomes = self._on_nodes(chunks, advance)
            elif in_threads and len(chunks) > 1:
                with torch_threads(1):
                    outcomes = list(map_in_threads(here, chunks))
            else:
                outcomes = [here(each, None if self.model.thread_safe else 1) for each in chunks]
        results = [result for result, _ in outcomes if result]
        return results, {sha256: cause for _, causes in outcomes for sha256, cause in causes.items()}

    def _has_chunks_in_threads(self) -> bool:
        """One thread then reads, which needs the interpreter, while another's network leaves it free."""
        is_light = self.model.ensemble.method.is_light and self.model.thread_safe
        return is_light and not (self.pictures or on_cluster()) and chosen_device() == "cpu"

    def _on_nodes(self, chunks: list[Cohort], advance: Callable[[int], None]) -> list[_Outcome]:
        from chordae.cluster.pool import map_in_order

        def packed(chunk: Cohort) -> tuple[Cohort, dict[str, PackedRecording]]:
            sources = chunk.sources(self.folder) if self.model.prepare else {}
            return chunk, {sha256: PackedRecording.of(path) for sha256, path in sources.items()}

        def unpacking(item: tuple[Cohort, dict[str, PackedRecording]]) -> _Outcome:
            with ExitStack() as stack:
                sources = {sha256: stack.enter_context(file.opened()) for sha256, file in item[1].items()}
                return self._chunk(item[0], sources, 1, lambda: None)

        return map_in_order(unpacking, chunks, packed, lambda chunk: advance(len(chunk.recordings)))

    def _chunk(
        self, chunk: Cohort, sources: dict[str, Path], threads: int | None, advance: Callable[[], None]
    ) -> _Outcome:
        def attempt(path: Path) -> np.ndarray | str | None:
            try:
                return self.model.prepare(path) if self.model.prepare else None
            except UnreadableRecordingError as error:
                return str(error)

        arrays, causes = {}, {}
        for sha256, outcome in zip(sources, map_in_threads(attempt, sources.values(), threads), strict=True):
            if isinstance(outcome, str):
                causes[sha256] = outcome
            elif outcome is not None:
                arrays[sha256] = outcome
            advance()
        if causes:
            exams, failed = chunk.recordings["exam_id"], chunk.recordings["sha256"].map(causes)
            skipped = exams.isin(exams[faults(failed).notna()]) & self.skip_incomplete
            chunk = chunk.without(failed.notna() | skipped)
        readable = Examinations(chunk, arrays, self.model.data)
        return self._predict(readable) if len(readable) else None, causes

    def _predict(self, examinations: Examinations) -> ScoredChunk:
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


def _chunks_of(cohort: Cohort, size: int) -> list[Cohort]:
    if 0 < len(cohort.recordings) <= size:
        return [cohort]
    sizes = cohort.examinations["exam_id"].map(cohort.recordings["exam_id"].value_counts()).astype(int)
    number = (sizes.cumsum() - sizes) // size
    return [cohort.where(number == each) for each in number.unique()]


def caption_for(*, synthetic: bool) -> str:
    return "SYNTHETIC training data. " * synthetic + "Research software, not a medical device."


def joined(model: SavedModel, chunks: list[ScoredChunk]) -> Tables:
    raw = pd.concat([chunk.raw for chunk in chunks], ignore_index=True)
    return postprocess_predictions(model.targets, raw), joined_tables([chunk.tables for chunk in chunks])


def joined_tables(chunks: list[dict[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """A table that is about the model, and not about its cases, comes again with every chunk."""
    return {
        name: pd.concat([chunk[name] for chunk in chunks if name in chunk]).drop_duplicates(ignore_index=True)
        for name in dict.fromkeys(name for chunk in chunks for name in chunk)
    }


def ineligible(model: SavedModel, cohort: Cohort) -> pd.Series:
    """For each recording, why the model does not score it, if so."""
    by_rule = eligibility.ineligible(cohort, [model.ensemble.recipe.model])
    return by_rule.fillna(unusable(model.ensemble.method, cohort))


def input_notes(model: SavedModel, scored: Cohort) -> list[str]:
    """What was repaired in these examinations, or is new to the model. They name no one."""
    warnings = input_warnings(model.ensemble.method, Examinations(scored, {}, model.data))
    return [*eligibility.describe_repairs(scored), *warnings]
