"""Studies as jobs on a Ray cluster. `address` is its dashboard's URL, by default RAY_API_SERVER_ADDRESS."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from chordae.api.arguments import PathLike
from chordae.api.calls import at_workspace_root, in_own_process
from chordae.core.console import complain, noise_to, say
from chordae.core.errors import BAD_INPUT_STATUS, InputError, error_for
from chordae.core.params_file import check_name, read_params
from chordae.core.workspace import Workspace

if TYPE_CHECKING:
    from chordae.operations.jobs.client import Jobs


@in_own_process
def submit(
    study: str | None = None,
    *,
    address: str | None = None,
    retrain: bool = False,
    source: str | None = None,
    detach: bool = False,
    fetch: bool = True,
    check: bool = True,
    workspace: PathLike | None = None,
) -> dict[str, int | None]:
    """Run one committed study, or all in turn, on a Ray cluster. Follow the log, and fetch the results.

    `address` is the URL of Ray's dashboard, by default RAY_API_SERVER_ADDRESS. Returns each job's exit
    status by its name, or None with `detach`. A job that fails raises an error, unless `check` is false.
    """
    from chordae.operations.jobs.results import COMPLETE
    from chordae.study.loading import load_study
    from chordae.study.workspace.inventory import location_of

    statuses: dict[str, int | None] = {}
    with at_workspace_root() as found:
        studies = [load_study(found.params, name) for name in _names(found, study)]
        if source and len(studies) > 1:
            raise InputError("--source is that of one study: name it.")
        with noise_to(found.log("submit")):
            jobs = _jobs(address)
            for each in studies:
                job = jobs.submit(found, each, source or location_of(found, each.name), retrain=retrain)
                say(f"Submitted {job}.")
                statuses[job] = status = None if detach else _follow_or_stop(jobs, job)
                if fetch and status in COMPLETE:
                    _fetch(found, each.name)
                if check and status and status not in COMPLETE:
                    raise error_for(status, f"the job {job} ended with status {status}. Its log says why.")
    return statuses


@in_own_process
def job_status(job: str | None = None, *, address: str | None = None) -> list[str]:
    """The state of one job, or of all of chordae's, with one line for each."""
    return _jobs(address).statuses(job)


@in_own_process
def job_follow(job: str, *, address: str | None = None) -> int:
    """Print a job's log until it ends, and return its exit status. An interrupt leaves it running."""
    return _jobs(address).follow(job)


@in_own_process
def job_stop(job: str, *, address: str | None = None) -> None:
    """Stop a job, and wait until it has ended. Submitting again resumes it."""
    _jobs(address).stop(job)


@in_own_process
def job_fetch(study: str | None = None, *, workspace: PathLike | None = None) -> None:
    """Bring the last job's dvc.lock, outputs and history from the DVC remote into the workspace."""
    with at_workspace_root() as found, noise_to(found.log("fetch")):
        for name in _names(found, study):
            _fetch(found, name)


@in_own_process
def job_run(
    study: str,
    *,
    retrain: bool = False,
    source: str | None = None,
    repository: str | None = None,
    revision: str = "HEAD",
) -> int:
    """What a job does on the head node: pull, reproduce, push and publish. Returns the exit status."""
    from chordae.operations.jobs.bundle import packed_from
    from chordae.operations.jobs.running import run_job
    from chordae.operations.jobs.secrets import without_secrets

    try:
        with packed_from(repository, revision, study) if repository else nullcontext(Path.cwd()) as sent:
            return run_job(sent, study, source, retrain=retrain)
    except Exception as error:  # a traceback could show a URL with its password
        complain(without_secrets(f"error: {error}"))
        return BAD_INPUT_STATUS if isinstance(error, InputError) else 1


def _jobs(address: str | None) -> "Jobs":
    from chordae.operations.jobs.client import Jobs

    return Jobs(address or os.environ.get("RAY_API_SERVER_ADDRESS", ""))


def _names(workspace: Workspace, study: str | None) -> list[str]:
    if study:
        check_name(study)
    return [study] if study else list(read_params(workspace.params))


def _follow_or_stop(jobs: "Jobs", job: str) -> int:
    try:
        return jobs.follow(job)
    except KeyboardInterrupt:
        say(f"Stopping {job}. Submitting again resumes it.")
        jobs.stop(job)
        raise


def _fetch(workspace: Workspace, study: str) -> None:
    from chordae.operations.jobs import results
    from chordae.operations.jobs.remote import Remote

    fetched = results.fetch(Remote(workspace, study))
    ending = f", which ended with status {fetched.status}" if fetched.status else ""
    say(f"Fetched results/{study} from the job at commit {fetched.commit[:10]}{ending}.")
    say("Commit dvc.lock and registry/.")
