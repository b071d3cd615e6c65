"""`chordae submit` and `chordae job`."""

from typing import Annotated

from typer import Argument, Exit, Option, Typer

import chordae
from chordae.cli.options import Studies
from chordae.core.console import say

app = Typer(help="List, follow and stop a cluster's jobs, and fetch their results.", no_args_is_help=True)

Address = Annotated[str, Option(envvar="RAY_API_SERVER_ADDRESS", help="The URL of Ray's dashboard.")]
Job = Annotated[str, Argument(help="The name that `submit` printed.")]
Retrain = Annotated[bool, Option("--retrain", help="Run `chordae retrain` in place of `chordae run`.")]
Source = Annotated[
    str | None, Option(help="Where the head node finds data that was left in place: s3://... or a folder.")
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
    statuses = chordae.submit(**locals(), check=False)
    raise Exit(next(filter(None, statuses.values()), 0))


@app.command()
def status(
    address: Address, job: Annotated[str | None, Argument(help="One job. Default: all of them.")] = None
) -> None:
    """Show the state of jobs."""
    say("\n".join(chordae.job_status(**locals())) or "There is no such job of chordae's.")


@app.command()
def follow(address: Address, job: Job) -> None:
    """Print a job's log until it ends, and exit with its status. Ctrl-C leaves the job running."""
    raise Exit(chordae.job_follow(**locals()))


@app.command()
def stop(address: Address, job: Job) -> None:
    """Stop a job. Submitting again resumes it."""
    chordae.job_stop(**locals())
    say(f"{job} has ended.")


@app.command()
def fetch(study: Studies = None) -> None:
    """Bring the last job's dvc.lock, outputs and history from the DVC remote into this workspace."""
    chordae.job_fetch(study)


@app.command()
def run(
    study: Annotated[str, Argument(help="The study to run.")],
    retrain: Retrain = False,
    source: Source = None,
    repository: Annotated[
        str | None, Option(help="The workspace's git URL, for a job that a scheduler starts.")
    ] = None,
    revision: Annotated[str, Option(help="The branch, tag or commit of --repository.")] = "HEAD",
) -> None:
    """What a job does on the head node: pull, reproduce, push and publish."""
    raise Exit(chordae.job_run(**locals()))
