"""Prepares raw files a chunk of examinations at a time, so that memory does not grow with the cohort."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from chordae.cohort.cohort import Cohort
from chordae.console import progress
from chordae.model.method import Examinations
from chordae.model.whole import WholeModel
from chordae.recordings.recording import UnreadableRecordingError

RECORDINGS_A_CHUNK = 256  # and the rest of the last examination


def prepared_chunks(
    model: WholeModel, cohort: Cohort, folder: Path
) -> Iterator[tuple[Examinations, dict[str, str]]]:
    """Each chunk without its unreadable recordings, and the cause for each of those, by hash."""
    prepare = model.prepare

    def attempt(path: Path) -> np.ndarray | str | None:
        try:
            return prepare(path) if prepare else None
        except UnreadableRecordingError as error:
            return str(error)

    threads = os.cpu_count() if model.pipeline.representation.load().thread_safe else 1
    sizes = cohort.examinations["exam_id"].map(cohort.recordings["exam_id"].value_counts()).astype(int)
    number = (sizes.cumsum() - sizes) // RECORDINGS_A_CHUNK
    with (
        ThreadPoolExecutor(threads) as pool,
        progress("Scoring recordings", len(cohort.recordings)) as advance,
    ):
        for chunk in (cohort.where(number == each) for each in number.unique()):
            sources, arrays, causes = chunk.sources(folder), {}, {}
            for sha256, outcome in zip(sources, pool.map(attempt, sources.values()), strict=True):
                if isinstance(outcome, str):
                    causes[sha256] = outcome
                elif outcome is not None:
                    arrays[sha256] = outcome
                advance()
            yield (
                Examinations(chunk.without(chunk.recordings["sha256"].isin(causes)), arrays, model.data),
                causes,
            )
