"""`chordae submit` and `chordae job`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from chordae.core.console import complain, noise_to, say
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace

if TYPE_CHECKING:
    from chordae.operations.jobs.client import Jobs

app = typer.Typer(
    help="List, follow and stop a cluster's jobs, and fetch their results.", no_args_is_help=True
)

Address = Annotated[str, Option(envvar="RAY_API_SERVER_ADDRESS", help="The URL of Ray's dashboard.")]
Job = Annotated[str, Argument(help="The name that `submit` printed.")]
Studies = Annotated[str | None, Argument(help="One study. All of them, in turn, if left out.")]
Retrain = Annotated[bool, Option("--retrain", help="Run `chordae retrain`, and not `chordae run`.")]
Source = Annotated[
    str | None, Option(help="Where the head node finds a source that stays in place: s3://... or a folder.")
]


def submit(
    address: Address,
    study: Studies = None,
    retrain: Retrain = False,
    source: Source = None,
    detach: Annotated[bool, Option("--detach", help="Return at once, and leave the job running.")] = False,
    fetch: Annotated[bool, Option(help="Bring the results into this workspace.")] = True,
) -> None:
    """Run the committed study on a Ray cluster, follow its log, and fetch its results."""
    from chordae.operations.jobs.results import COMPLETE
    from chordae.study.loading import load_study
    from chordae.study.workspace.inventory import location_of

    workspace, status = Workspace.find(), 0
    studies = [load_study(workspace.params, name) for name in _names(workspace, study)]
    if source and len(studies) > 1:
        raise InputError("--source is that of one study: name it.")
    with noise_to(workspace.log("submit")):
        jobs = _jobs(address)
        for each in studies:
            job = jobs.submit(workspace, each, source or location_of(workspace, each.name), retrain=retrain)
            say(f"Submitted {job}.")
            if not detach:
                own = _follow_or_stop(jobs, job)
                if fetch and own in COMPLETE:
                    _fetch(workspace, each.name)
                status = status or own
    raise typer.Exit(status)


@app.command()
def status(address: Address, job: Annotated[str | None, Argument(help="All, if left out.")] = None) -> None:
    """Show how jobs stand."""
    say("\n".join(_jobs(address).statuses(job)) or "There is no such job of chordae's.")


@app.command()
def follow(address: Address, job: Job) -> None:
    """Print a job's log until it ends, and exit with its status. Ctrl-C leaves the job running."""
    raise typer.Exit(_jobs(address).follow(job))


@app.command()
def stop(address: Address, job: Job) -> None:
    """Stop a job. Submitting again resumes it."""
    _jobs(address).stop(job)
    say(f"{job} has ended.")


@app.command()
def fetch(study: Studies = None) -> None:
    """Bring the last job's dvc.lock, outputs and history from the DVC remote into this workspace."""
    workspace = Workspace.find()
    with noise_to(workspace.log("fetch")):
        for name in _names(workspace, study):
            _fetch(workspace, name)


@app.command()
def run(
    study: str,
    retrain: Retrain = False,
    source: Source = None,
    repository: Annotated[
        str | None, Option(help="The workspace's git URL, for a job with no client.")
    ] = None,
    revision: Annotated[str, Option(help="Its branch, tag or commit.")] = "HEAD",
) -> None:
    """What a job does on the head node: pull, reproduce, push and publish."""
    from chordae.operations.jobs.bundle import packed_from
    from chordae.operations.jobs.running import run_job
    from chordae.operations.jobs.secrets import without_secrets

    try:
        with packed_from(repository, revision, study) if repository else nullcontext(Path.cwd()) as sent:
            status = run_job(sent, study, source, retrain=retrain)
    except Exception as error:  # a traceback could show a URL with its password
        complain(without_secrets(f"error: {error}"))
        status = 2 if isinstance(error, InputError) else 1
    raise typer.Exit(status)


def _jobs(address: str) -> "Jobs":
    from chordae.operations.jobs.client import Jobs

    return Jobs(address)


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
