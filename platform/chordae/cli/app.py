"""The `chordae` command."""

import sys
from collections.abc import Callable

import typer

from chordae.cli import (
    drift,
    evaluation,
    jobs,
    life_cycle,
    manifest,
    prediction,
    recordings,
    registry,
    sources,
    store,
    study,
    transport,
    validation,
)
from chordae.core.console import complain
from chordae.core.disk import naming_a_full_disk
from chordae.core.environment import configure_process
from chordae.core.errors import BAD_INPUT_STATUS, ClusterError, InputError
from chordae.core.garbage import collect_seldom
from chordae.study.workspace.access import write_like_the_workspace

app = typer.Typer(
    help="From raw ultrasound and ECG recordings to a registered model with a report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "Studies": [study.init, study.run, jobs.submit, study.ui],
    "Data": [manifest.manifest, sources.link, validation.validate, recordings.inspect, sources.source],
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
        registry.sync,
        registry.backup,
        registry.restore,
    ],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.command(hidden=True)(study.stage)
app.add_typer(jobs.app, name="job", rich_help_panel="Studies")
app.add_typer(store.app, name="store", rich_help_panel="Data")


def main() -> None:
    configure_process()
    collect_seldom()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        write_like_the_workspace()
        with naming_a_full_disk():
            app()
    except InputError as error:
        complain(f"error: {error}")
        sys.exit(BAD_INPUT_STATUS)
    except (
        FileNotFoundError,
        FileExistsError,
        NotADirectoryError,
        IsADirectoryError,
        PermissionError,
    ) as error:
        complain(f"error: {error.filename}: {error.strerror}.")
        sys.exit(BAD_INPUT_STATUS)
    except (ClusterError, OSError) as error:  # such as S3 out of reach
        complain(f"error: {error}")
        sys.exit(1)
