"""A lock among the clients of one MLflow server, which needs no common disk and no common clock.

A client opens a run and then looks for others. Of two that do so at once, at least one sees the other and
withdraws. The holder counts up in a tag, and a run whose count stands still for long enough is closed.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event, Thread

from mlflow.exceptions import MlflowException

from chordae.core.errors import BusyError
from chordae.tracking.decisions.journal import FINISHED, KILLED, RUNNING, Journal

BEAT = 2.0  # seconds
EXPIRY = 60.0


@contextmanager
def leased(journal: Journal, purpose: str, place: str, timeout: float) -> Iterator[Callable[[], None]]:
    """The caller holds the file lock of `place`, so any other lease from there is a dead process's."""
    run_id, released = _acquire(journal, purpose, place, time.monotonic() + timeout), Event()

    def beat() -> None:
        for number in count():
            with suppress(MlflowException):  # the next may get through, and `require_held` has the last word
                journal.client.set_tag(run_id, "beat", number)
            if released.wait(BEAT):
                return

    def require_held() -> None:
        if run_id not in _leases(journal, purpose):
            raise BusyError(f"MLflow was out of reach for too long, and another {purpose} has taken over.")

    (heartbeat := Thread(target=beat, daemon=True)).start()
    try:
        yield require_held
    finally:
        released.set()
        heartbeat.join()
        _close(journal, run_id, FINISHED)


def _acquire(journal: Journal, purpose: str, place: str, deadline: float) -> str:
    tags = {"kind": "lease", "purpose": purpose, "place": place}
    backoff = BEAT
    while True:
        _wait_until_free(journal, purpose, place, deadline)
        run_id = journal.client.create_run(journal.experiment, None, tags, f"lease to {purpose}").info.run_id
        if list(_leases(journal, purpose)) == [run_id]:
            return run_id
        _close(journal, run_id, FINISHED)
        time.sleep(random.uniform(0, backoff))
        backoff += BEAT


def _wait_until_free(journal: Journal, purpose: str, place: str, deadline: float) -> None:
    seen: dict[str, tuple[str | None, float]] = {}  # each lease's count, and since when it has stood there
    while leases := _leases(journal, purpose):
        now = time.monotonic()
        for run_id, tags in leases.items():
            beat, since = seen.setdefault(run_id, (tags.get("beat"), now))
            if tags.get("beat") != beat:
                if now > deadline:
                    raise BusyError(f"another {purpose} of {journal.name} is under way elsewhere.")
                seen[run_id] = (tags["beat"], now)
            elif tags["place"] == place or now - since > EXPIRY:
                _close(journal, run_id, KILLED)
        time.sleep(BEAT / 4)


def _leases(journal: Journal, purpose: str) -> dict[str, dict[str, str]]:
    query = f"tags.kind = 'lease' and tags.purpose = '{purpose}' and attributes.status = '{RUNNING}'"
    return {run.info.run_id: run.data.tags for run in journal.client.search_runs([journal.experiment], query)}


def _close(journal: Journal, run_id: str, state: str) -> None:
    with suppress(MlflowException):  # another has closed it, or it will expire
        journal.client.set_terminated(run_id, state)
        journal.client.delete_run(run_id)  # out of the reviewer's sight
