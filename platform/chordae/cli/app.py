"""The `chordae` command."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

import chordae
from chordae.cli import (
    drift,
    evaluation,
    jobs,
    life_cycle,
    manifest,
    prediction,
    recordings,
    sources,
    store,
    study,
    transport,
)
from chordae.core.console import complain, say
from chordae.core.environment import configure_process
from chordae.core.errors import BAD_INPUT_STATUS, ClusterError, InputError, StageError
from chordae.core.garbage import collect_seldom

app = typer.Typer(
    help="From raw ultrasound and ECG recordings to a registered model with a report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "Studies": [study.init, study.run, jobs.submit, study.ui],
    "Data": [manifest.manifest, sources.link, manifest.validate, recordings.inspect, sources.source],
    "Models": [
        prediction.predict,
        evaluation.evaluate,
        evaluation.compare,
        transport.import_,
        transport.transport,
    ],
    "Life cycle": [
        life_cycle.retrain,
        life_cycle.promote,
        life_cycle.rollback,
        prediction.serve,
        drift.drift,
        life_cycle.sync,
        life_cycle.backup,
        life_cycle.restore,
    ],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.command(hidden=True)(study.stage)
app.add_typer(jobs.app, name="job", rich_help_panel="Studies")
app.add_typer(store.app, name="store", rich_help_panel="Data")


def _print_version(asked: bool) -> None:
    if asked:
        say(f"chordae {chordae.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    configure_process()
    collect_seldom()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, StageError, ClusterError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(BAD_INPUT_STATUS if isinstance(error, InputError) else getattr(error, "status", 1))
