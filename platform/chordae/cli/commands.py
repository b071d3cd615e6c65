"""What each command prints, and its exit status. They are listed in the order of `chordae --help`."""

import json
import os
import shlex
from typing import Any

from typer import Exit, Typer

import chordae
from chordae.cli.signatures import command
from chordae.core.console import complain, output_to_stderr, say
from chordae.core.workspace import Workspace

STUDIES, DATA, MODELS, LIFE_CYCLE = "Studies", "Data", "Models", "Life cycle"

app = Typer(
    help="From raw ultrasound and ECG recordings to a registered model with a report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
jobs = Typer(name="job", help="List, follow and stop a cluster's jobs, and fetch their results.")
app.add_typer(jobs, no_args_is_help=True, rich_help_panel=STUDIES)


@command(app, STUDIES)
def init(**options: Any) -> None:
    chordae.init(**options)
    say(f"Next: cd {shlex.quote(str(options['folder']))} && chordae run")


@command(app, STUDIES)
def run(**options: Any) -> None:
    try:
        chordae.run(**options)
    except chordae.BusyError as error:
        complain(f"error: {error}")
        raise Exit(os.EX_TEMPFAIL) from None


@command(app, STUDIES, required=["address"])
def submit(**options: Any) -> None:
    statuses = chordae.submit(**options, check=False)
    raise Exit(next(filter(None, statuses.values()), 0))


ui = command(app, STUDIES)(chordae.ui)
stage = command(app, hidden=True)(chordae.stage)
manifest = command(app, DATA, required=["out"])(chordae.manifest)


@command(app, DATA, required=["out"])
def link(**options: Any) -> None:
    chordae.link(**options)
    say(f"Wrote {options['out']}.")


@command(app, DATA)
def validate(**options: Any) -> None:
    say("\n".join(chordae.validate(**options)))


@command(app, DATA)
def inspect(**options: Any) -> None:
    say(chordae.inspect(**options).summary)
    for out in filter(None, (options["npy"], options["png"])):
        say(f"Saved {out}")


@command(app, DATA)
def source(**options: Any) -> None:
    files = chordae.source(**options)
    say(f"{options['study']} reads {files:,} files from {options['folder']}.")


predict = command(app, MODELS, required=["out"])(chordae.predict)


@command(app, MODELS, required=["out"])
def evaluate(**options: Any) -> None:
    say(chordae.evaluate(**options).summary)


@command(app, MODELS, required=["out"])
def compare(**options: Any) -> None:
    say(chordae.compare(**options).summary)


import_ = command(app, MODELS)(chordae.import_)
export = command(app, MODELS)(chordae.export)


@command(app, MODELS, required=["out"])
def transport(**options: Any) -> None:
    say(chordae.transport(**options).summary)


@command(app, LIFE_CYCLE)
def retrain(study: str | None, **options: Any) -> None:
    """Prints a line of JSON for each study. Exits with 0 if promoted or nothing is new, 1 on a failure,
    2 on bad input, 3 if refused, 4 if undecided, 5 if awaiting approval, and 75 if another is running.
    """
    from chordae.operations.promotion.retraining import studies_in
    from chordae.tracking.decisions.records import RetrainOutcome

    summaries = []
    for name in [study] if study else studies_in(Workspace.find()):  # each is printed as soon as it ends
        with output_to_stderr():
            summaries.append(summary := chordae.retrain(name, **options, check=False)[name])
        complain(summary.text)
        say(json.dumps(summary.as_json()))
    raise Exit(min(summaries, key=lambda each: list(RetrainOutcome).index(each.outcome)).status)


@command(app, LIFE_CYCLE)
def promote(**options: Any) -> None:
    summary = chordae.promote(**options)
    say(summary.text)
    if summary.status:
        say("To promote it all the same, give --override and --reason.")
    raise Exit(summary.status)


@command(app, LIFE_CYCLE)
def rollback(**options: Any) -> None:
    say(chordae.rollback(**options).text)


serve = command(app, LIFE_CYCLE)(chordae.serve)


@command(app, LIFE_CYCLE)
def drift(**options: Any) -> None:
    """Prints a line of JSON. Exits with 0 if stable, 2 on bad input, 20 with too few patients, 21 if shifted,
    22 if the model needs recalibration, and 23 if it needs retraining.
    """
    with output_to_stderr():
        details = chordae.drift(**options).details
    say(json.dumps(details))
    raise Exit(details["status"])


@command(app, LIFE_CYCLE)
def sync() -> None:
    for name, model in (models := chordae.sync()).items():
        champion = f", and version {model.champion} is the champion" if model.champion else ""
        say(f"{name} has versions {', '.join(map(str, model.versions)) or 'none'}{champion}.")
    say("Commit any change in registry/, and run `dvc push`." if models else "No model is registered.")


@command(app, LIFE_CYCLE)
def backup(file: str) -> None:
    say(f"Saved {chordae.backup(file)} in {file}.")


@command(app, LIFE_CYCLE)
def restore(file: str) -> None:
    say(f"Added {chordae.restore(file)}.")


@command(jobs, required=["address"])
def job_status(**options: Any) -> None:
    say("\n".join(chordae.job_status(**options)) or "There is no such job of chordae's.")


@command(jobs, required=["address"])
def job_follow(**options: Any) -> None:
    raise Exit(chordae.job_follow(**options))


@command(jobs, required=["address"])
def job_stop(**options: Any) -> None:
    chordae.job_stop(**options)
    say(f"{options['job']} has ended.")


job_fetch = command(jobs)(chordae.job_fetch)


@command(jobs)
def job_run(**options: Any) -> None:
    raise Exit(chordae.job_run(**options))
