"""Studies as jobs on a Ray cluster."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from chordae.api import options
from chordae.api.arguments import (
    Option,
)
from chordae.api.decorators import at_workspace_root, in_own_process
from chordae.core.console import complain, noise_to, say
from chordae.core.errors import BAD_INPUT_STATUS, InputError, error_for
from chordae.core.workspace import Workspace

if TYPE_CHECKING:
    from chordae.operations.jobs.client import Jobs

Address = Annotated[str | None, Option("The URL of Ray's dashboard.", "URL", envvar="RAY_API_SERVER_ADDRESS")]
Job = Annotated[str, Option("The name that `submit` printed.")]
Retrain = Annotated[bool, Option("Run `chordae retrain` in place of `chordae run`.")]
Source = Annotated[
    str | None, Option("Where the head node finds data that was left in place: s3://... or a folder.")
]


@in_own_process
def submit(
    study: options.Studies = None,
    *,
    address: Address = None,
    retrain: Retrain = False,
    source: Source = None,
    detach: Annotated[bool, Option("Return at once, and leave the job running.")] = False,
    fetch: Annotated[bool, Option("Bring the results into this workspace.")] = True,
    check: options.Check = True,
    workspace: options.Workspace = None,
) -> dict[str, int | None]:
    """Run the committed study on a Ray cluster, follow its log, and fetch its results.

    Returns each job's exit status by its name, or None for one that was detached.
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
def job_status(
    job: Annotated[str | None, Option("One job. Default: all of them.")] = None, *, address: Address = None
) -> list[str]:
    """Show the state of jobs, with one line for each."""
    return _jobs(address).statuses(job)


@in_own_process
def job_follow(job: Job, *, address: Address = None) -> int:
    """Print a job's log until it ends, and give its exit status. Ctrl-C leaves the job running."""
    return _jobs(address).follow(job)


@in_own_process
def job_stop(job: Job, *, address: Address = None) -> None:
    """Stop a job, and wait until it has ended. Submitting again resumes it."""
    _jobs(address).stop(job)


@in_own_process
def job_fetch(study: options.Studies = None, *, workspace: options.Workspace = None) -> None:
    """Bring the last job's dvc.lock, outputs and history from the DVC remote into the workspace."""
    with at_workspace_root() as found, noise_to(found.log("fetch")):
        for name in _names(found, study):
            _fetch(found, name)


@in_own_process
def job_run(
    study: Annotated[str, Option("The study to run.")],
    *,
    retrain: Retrain = False,
    source: Source = None,
    repository: Annotated[
        str | None, Option("The workspace's git URL, for a job that a scheduler starts.")
    ] = None,
    revision: Annotated[str, Option("The branch, tag or commit of --repository.")] = "HEAD",
) -> int:
    """What a job does on the head node: pull, reproduce, push and publish.

    Returns the exit status.
    """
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

    return Jobs(address or "")


def _names(workspace: Workspace, study: str | None) -> list[str]:
    from chordae.core.params_file import check_name, read_params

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
