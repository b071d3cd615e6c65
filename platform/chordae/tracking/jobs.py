"""A job's own run in MLflow, which shows that it is under way and how it ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from chordae.core.workspace import Workspace
from chordae.tracking.server import connect

# By exit status. 3 to 5 are the gate's decisions, 75 another retraining's lease, and 130 Ctrl-C.
_ENDINGS = dict.fromkeys((0, 3, 4, 5, 75), "FINISHED") | {130: "KILLED"}


@dataclass
class JobExit:
    status: int = 1


@contextmanager
def job_run(workspace: Workspace, study: str, commit: str) -> Iterator[JobExit]:
    from chordae.tracking.runs import experiment_named, fail_abandoned

    client, outcome = connect(workspace), JobExit()
    experiment = experiment_named(client, study)
    fail_abandoned(client, experiment, "tags.kind = 'job'")  # killed outright, or lost with the head node
    tags = {"kind": "job", "mlflow.source.git.commit": commit}
    run_id = client.create_run(experiment, tags=tags, run_name=f"job at {commit[:10]}").info.run_id
    try:
        yield outcome
    except KeyboardInterrupt:
        outcome.status = 130
        raise
    finally:
        client.set_tag(run_id, "exit_status", outcome.status)
        client.set_terminated(run_id, _ENDINGS.get(outcome.status, "FAILED"))
