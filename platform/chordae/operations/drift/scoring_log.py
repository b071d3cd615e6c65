"""What `predict` and `serve` have scored. It names patients, so git and DVC never carry it."""

import json
import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import from_json

from chordae.core.errors import InputError, NoWorkspaceError
from chordae.core.hashing import file_hash
from chordae.core.privacy import PRIVATE
from chordae.core.workspace import Workspace
from chordae.model.model_json import LEARNT_FILES
from chordae.tables.frames import records
from chordae.tasks.drift_observations import IDENTIFIERS
from chordae_store import key_of

FORMAT = 1
_TIMEOUT = 60  # seconds to wait for another writer
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS scored (
        network TEXT, scored_at TEXT, model TEXT, command TEXT,
        patient_id TEXT, exam_id TEXT, content TEXT, observed TEXT
    );
    CREATE INDEX IF NOT EXISTS by_time ON scored (network, scored_at);
    PRAGMA user_version = {FORMAT};
"""


def network_key(folder: Path) -> str:
    """The same for a model and its recalibrations, whose raw scores are the same."""
    return key_of(files=[file_hash(folder / name) for name in LEARNT_FILES])


def now() -> datetime:
    """In UTC, with no zone, as a table's dates are."""
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class ScoringLog:
    path: Path

    @classmethod
    def of(cls, workspace: Workspace) -> "ScoringLog":
        return cls(workspace.state / "scoring-log.db")

    @classmethod
    def here(cls) -> "ScoringLog | None":
        """The current workspace's, known to be writable before any slow work. None outside a workspace."""
        try:
            log = cls.of(Workspace.find())
        except NoWorkspaceError:
            return None
        with log._opened() as database:
            database.execute("DELETE FROM scored WHERE 0")
        return log

    def append(self, network: str, model: str, command: str, observed: pd.DataFrame) -> None:
        """All of these examinations, or none."""
        moment = now().isoformat()
        rows = ((network, moment, model, command, *_stored(record)) for record in records(observed))
        with self._opened() as database:
            database.executemany("INSERT INTO scored VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def read(self, network: str, since: datetime | None, until: datetime | None) -> pd.DataFrame:
        """Observations, oldest first, that were scored from `since` and before `until`."""
        span = [(since or datetime.min).isoformat(), (until or datetime.max).isoformat()]
        with self._opened() as database:
            rows = database.execute(
                "SELECT patient_id, exam_id, content, scored_at, observed FROM scored "
                "WHERE network = ? AND scored_at >= ? AND scored_at < ? ORDER BY scored_at, rowid",
                [network, *span],
            ).fetchall()
        frame = pd.DataFrame([row[:-1] for row in rows], columns=[*IDENTIFIERS, "scored_at"], dtype="str")
        frame = frame.join(pd.DataFrame(from_json(row[-1]) for row in rows))  # quicker than json.loads
        frame = frame.reindex(columns=list(dict.fromkeys([*frame, "acquired_at", "synthetic"])))
        times = {name: pd.to_datetime(frame[name], format="ISO8601") for name in ("scored_at", "acquired_at")}
        return frame.assign(**times)

    def names(self) -> pd.DataFrame:
        """patient_id, exam_id and content of all that was ever scored, by any model, oldest first."""
        query = "SELECT patient_id, exam_id, content FROM scored ORDER BY scored_at, rowid"
        with self._opened() as database:
            return pd.DataFrame(database.execute(query).fetchall(), columns=IDENTIFIERS, dtype="str")

    def copy_to(self, path: Path) -> int:
        """As it was at one moment, and with no trace of deleted rows. Returns the number of rows."""
        path.touch(0o600)
        with self._opened() as database:
            database.execute("VACUUM INTO ?", [str(path)])
        with ScoringLog(path)._opened() as copy:
            return copy.execute("SELECT count(*) FROM scored").fetchone()[0]

    def merge(self, other: "ScoringLog") -> int:
        """Adds the rows of `other` that this log lacks, and counts them."""
        with other._opened():  # which checks its format
            pass
        with self._opened() as database:
            database.execute("ATTACH ? AS other", [str(other.path)])
            lacking = "SELECT * FROM other.scored EXCEPT SELECT * FROM main.scored"
            return database.execute(f"INSERT INTO main.scored {lacking}").rowcount

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # It gathers patients from any source. Its owner may open it to a group, and never to everyone.
        if not self.path.exists():
            self.path.touch(0o600)
        elif (status := self.path.stat()).st_mode & stat.S_IRWXO and status.st_uid == os.geteuid():
            self.path.chmod(status.st_mode & ~PRIVATE)
        try:
            with closing(sqlite3.connect(self.path, timeout=_TIMEOUT)) as database, database:
                (found,) = database.execute("PRAGMA user_version").fetchone()
                if not found:
                    database.executescript(_SCHEMA)
                elif found != FORMAT:
                    raise InputError(f"{self.path} has format {found}, and this release reads {FORMAT}.")
                yield database
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: the scoring log cannot be used: {error}.") from None


def _stored(record: dict[str, Any]) -> list[str]:
    """The identifiers, and then all else that is known, as JSON."""
    names = [record.pop(name) for name in IDENTIFIERS]
    return [
        *names,
        json.dumps({name: each for name, each in record.items() if each is not None}, default=str),
    ]
