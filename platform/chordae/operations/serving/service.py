"""Scores uploads, one request at a time, with whichever version a reference names."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

import pandas as pd

from chordae.core.console import complain, say
from chordae.core.errors import InputError, first_few
from chordae.core.hashing import folder_hash
from chordae.model.drift_observations import covariates_of
from chordae.model.saved import SavedModel, load_model
from chordae.operations.drift.scoring import score_and_observe
from chordae.operations.drift.scoring_log import ScoringLog, network_key
from chordae.operations.serving.errors import HttpError
from chordae.operations.serving.uploads import Upload, receive
from chordae.tables.frames import records
from chordae.tasks.excluded_rows import UNSCORED_CAUSE
from chordae.tracking.pinning import Pinned

_FIELDS = ("patient_id", "exam_id", "view", "acquired_at", "synthetic")


@dataclass(frozen=True)
class ServedModel:
    pinned: Pinned
    model: SavedModel
    sha256: str
    network: str

    @classmethod
    def of(cls, pinned: Pinned) -> Self:
        model = load_model(folder := pinned.folder())
        return cls(pinned, model, folder_hash(folder), network_key(folder))

    @property
    def fields(self) -> list[str]:
        return [
            *_FIELDS,
            *self.model.task.input_columns,
            *covariates_of(self.model.ensemble, self.model.data),
        ]

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.pinned.name,
            "version": self.pinned.version,
            "sha256": self.sha256,
            "synthetic": self.model.synthetic,
        }


@dataclass(frozen=True)
class _Result:
    loaded: ServedModel  # that gave it, which a promotion may have replaced since
    answer: dict[str, Any]
    observed: pd.DataFrame


class Service:
    """One thread scores: a network is not safe to share, and memory then stays that of one request.

    Another writes the log, so that the next request is scored while this one waits for the disk.
    """

    def __init__(self, reference: str, log: ScoringLog | None) -> None:
        self.reference, self.log = reference, log
        self.loaded = ServedModel.of(Pinned.of(reference))
        self._scorer, self._logger = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._started: dict[object, float] = {}  # by the work that a thread is at

    def refresh(self) -> None:
        """Follow the alias. The old version serves until the new one is whole, and if that fails."""
        try:
            if (pinned := Pinned.of(self.reference)) != self.loaded.pinned:
                self.loaded = ServedModel.of(pinned)
                say(f"Now serving {pinned.title}.")
        except Exception as error:  # a registry that is down, or a damaged version, must not stop the server
            complain(f"warning: still serving {self.loaded.pinned.title}: {error}")

    async def score(self, uploads: Sequence[Upload], *, batch: bool) -> dict[str, Any]:
        """In a `batch`, an examination that cannot be scored keeps its row. Otherwise it refuses them all."""
        run_in = asyncio.get_running_loop().run_in_executor
        result = await run_in(self._scorer, self._timed, self._score, uploads, batch)
        if self.log:  # first, so that no score is given out that the log lacks
            await run_in(self._logger, self._timed, _append, self.log, result)
        return result.answer

    def busy_for(self) -> float:
        """Seconds that the present request has been scored for, or logged for."""
        return time.monotonic() - min(self._started.copy().values(), default=time.monotonic())

    def _timed(self, work: Callable[..., Any], *arguments: object) -> Any:
        self._started[work] = time.monotonic()
        try:
            return work(*arguments)
        finally:
            del self._started[work]

    def _score(self, uploads: Sequence[Upload], batch: bool) -> _Result:
        loaded = self.loaded
        with tempfile.TemporaryDirectory(prefix="chordae-upload-") as scratch:
            try:
                received = receive(uploads, loaded.fields, Path(scratch))
                scored, observed = score_and_observe(
                    loaded.model, received.table, Path(scratch), None, received.refused
                )
            except InputError as error:
                raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        if not batch and len(causes := scored.predictions[UNSCORED_CAUSE].dropna()):
            raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, f"{first_few(causes.unique())}.")
        answer = {
            "model": loaded.describe(),
            "predictions": records(scored.predictions),
            "notes": [*received.notes, *scored.notes],
        }
        return _Result(loaded, answer, observed)


def _append(log: ScoringLog, result: _Result) -> None:
    try:
        log.append(result.loaded.network, result.loaded.pinned.title, "serve", result.observed)
    except InputError as error:
        complain(f"error: {error}")
        cause = str(error).removeprefix(f"{log.path}: ")  # a client learns no path
        raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, cause) from None
