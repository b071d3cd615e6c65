"""A job's results: the study's entries of dvc.lock and the histories, published in the DVC remote.

That needs no client and no right to write to git. The next job starts from them, so splits carry over.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ruamel.yaml import YAML

from chordae.cohort.ledger import Ledger
from chordae.core.errors import InputError, require_format
from chordae.core.files import atomic_file
from chordae.operations.jobs.histories import Histories, take_histories
from chordae.operations.jobs.remote import Remote
from chordae.tracking.dvc import locked_stages
from chordae_store import key_of

FORMAT = 2
COMPLETE = (0, 3, 4, 5)  # exit statuses: success, and the gate's decisions


@dataclass(frozen=True)
class Results:
    commit: str
    sent: str  # a key of the stages in the lock that the job was sent
    status: int  # the job's exit status. One that failed publishes the stages that it finished
    stages: dict[str, Any]
    pointer: str | None  # data/<study>.dvc, where the job took in new data
    histories: Histories = field(default_factory=dict)


def publish(remote: Remote, results: Results) -> None:
    remote.push()
    if (earlier := _published(remote)) and not _covers(*map(remote.ledger, (results.stages, earlier.stages))):
        raise _conflict(remote, "this job's")
    ingest = f"ingest@{remote.study}"
    if earlier and not results.pointer and earlier.stages.get(ingest) == results.stages.get(ingest):
        results = replace(results, pointer=earlier.pointer)  # these stages still rest on that data
    remote.publish({"format": FORMAT, **asdict(results)})


def start_from_published(remote: Remote) -> str:
    """Any lock is a safe start, since DVC reruns what differs, so long as its ledger is the newest.

    The last job's is taken unless the sender has worked on since. Returns `Results.sent`.
    """
    sent = key_of(stages=remote.stages())
    if (earlier := _published(remote)) is None:
        return sent
    ours, theirs = remote.ledger(remote.stages()), remote.ledger(earlier.stages)
    if _covers(theirs, ours) and (earlier.sent == sent or not _covers(ours, theirs)):
        _lock(remote, earlier.stages)
    elif not _covers(ours, theirs):
        raise _conflict(remote, "the submitted")
    take_histories(remote.workspace, earlier.histories)  # MLflow has the last word on one that has diverged
    return sent


def fetch(remote: Remote) -> Results:
    """Bring the last job's results into this workspace."""
    workspace, results = remote.workspace, _published(remote)
    if results is None:
        raise InputError(f"no job has published results of {remote.study} in the DVC remote.")
    path = workspace.results(remote.study) / "ledger.json"
    if not _covers(remote.ledger(results.stages), Ledger.load(path) if path.exists() else None):
        raise InputError(
            f"{path} has splits that the job's results lack, and fetching would lose them. Submit again."
        )
    if diverged := take_histories(workspace, results.histories):
        raise InputError(f"{diverged[0]}. Submit again, or remove that folder to take the job's.")
    _lock(remote, results.stages)
    remote.pull(sources=False)
    if results.pointer:
        workspace.pointer(remote.study).write_text(results.pointer)
        remote.pull_pointer(workspace.pointer(remote.study))
    return results


def _published(remote: Remote) -> Results | None:
    if (record := remote.published()) is None:
        return None
    if (found := record.pop("format")) != 1:  # which lacks only the histories
        require_format(found, FORMAT, "the record of the last job")
    return Results(**record)


def _covers(ledger: Ledger | None, other: Ledger | None) -> bool:
    return other is None or (ledger is not None and ledger.extends(other))


def _conflict(remote: Remote, whose: str) -> InputError:
    return InputError(
        f"{whose} ledger of {remote.study} and that of the last job each have splits that the other lacks, "
        f"so a test patient of one could train the other. Remove results/{remote.study}/ledger.json and run "
        f"`chordae job fetch {remote.study}`, or delete chordae/{remote.study}.json in the DVC remote."
    )


def _lock(remote: Remote, stages: dict[str, Any]) -> None:
    lock = {"schema": "2.0", "stages": locked_stages(remote.workspace) | stages}
    with atomic_file(remote.workspace.root / "dvc.lock") as draft:
        YAML().dump(lock, draft)
