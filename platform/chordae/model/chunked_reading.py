"""Reads raw files a chunk of examinations at a time, so that memory does not grow with the cohort."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from chordae.cohort.cohort import Cohort
from chordae.cohort.unreadable import faults
from chordae.core.console import progress
from chordae.core.shared_storage import on_cluster
from chordae.model.method import Examinations
from chordae.model.saved import SavedModel
from chordae.recordings.parallel import PackedRecording
from chordae.recordings.recording import UnreadableRecordingError

Result = TypeVar("Result")

RECORDINGS_A_CHUNK = 256  # and the rest of the last examination


def map_chunks(
    work: Callable[[Examinations], Result],
    model: SavedModel,
    cohort: Cohort,
    folder: Path,
    *,
    local: bool = False,
    skip_incomplete: bool = False,
) -> tuple[list[Result], dict[str, str]]:
    """The result for each chunk's readable recordings, and the cause for each of the others, by hash.

    On a cluster the chunks go to its nodes, unless the work must be `local`. With `skip_incomplete`, an
    examination with a damaged recording is left out.
    """
    do = partial(_read_and_work, work, model, skip_incomplete)
    sizes = cohort.examinations["exam_id"].map(cohort.recordings["exam_id"].value_counts()).astype(int)
    number = (sizes.cumsum() - sizes) // RECORDINGS_A_CHUNK
    chunks = [cohort.where(number == each) for each in number.unique()]
    with progress("Scoring recordings", len(cohort.recordings)) as advance:
        if on_cluster() and not local and len(chunks) > 1:
            outcomes = _on_nodes(do, model, chunks, folder, advance)
        else:
            threads = (os.cpu_count() or 1) if model.pipeline.representation.load().thread_safe else 1
            outcomes = [do(chunk, chunk.sources(folder), threads, advance) for chunk in chunks]
    results = [result for result, _ in outcomes if result is not None]
    return results, {sha256: cause for _, causes in outcomes for sha256, cause in causes.items()}


def _on_nodes(
    do: Callable[..., tuple[Result | None, dict[str, str]]],
    model: SavedModel,
    chunks: list[Cohort],
    folder: Path,
    advance: Callable[[int], None],
) -> list[tuple[Result | None, dict[str, str]]]:
    from chordae.cluster.pool import map_in_order

    def packed(chunk: Cohort) -> tuple[Cohort, dict[str, PackedRecording]]:
        sources = chunk.sources(folder) if model.prepare else {}
        return chunk, {sha256: PackedRecording.of(path) for sha256, path in sources.items()}

    def unpacking(item: tuple[Cohort, dict[str, PackedRecording]]) -> tuple[Result | None, dict[str, str]]:
        with ExitStack() as stack:
            sources = {sha256: stack.enter_context(file.opened()) for sha256, file in item[1].items()}
            return do(item[0], sources, 1, lambda: None)

    return map_in_order(unpacking, chunks, packed, lambda chunk: advance(len(chunk.recordings)))


def _read_and_work(
    work: Callable[[Examinations], Result],
    model: SavedModel,
    skip_incomplete: bool,
    chunk: Cohort,
    sources: dict[str, Path],
    threads: int,
    advance: Callable[[], None],
) -> tuple[Result | None, dict[str, str]]:
    def attempt(path: Path) -> np.ndarray | str | None:
        try:
            return model.prepare(path) if model.prepare else None
        except UnreadableRecordingError as error:
            return str(error)

    arrays, causes = {}, {}
    with ThreadPoolExecutor(threads) as pool:
        for sha256, outcome in zip(sources, pool.map(attempt, sources.values()), strict=True):
            if isinstance(outcome, str):
                causes[sha256] = outcome
            elif outcome is not None:
                arrays[sha256] = outcome
            advance()
    exams, failed = chunk.recordings["exam_id"], chunk.recordings["sha256"].map(causes)
    skipped = exams.isin(exams[faults(failed).notna()]) & skip_incomplete
    readable = Examinations(chunk.without(failed.notna() | skipped), arrays, model.data)
    return work(readable) if len(readable) else None, causes
