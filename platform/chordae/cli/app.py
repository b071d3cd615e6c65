"""The entry point of the `chordae` command."""

import sys
from typing import Annotated

from typer import Exit, Option

import chordae
from chordae.cli import store
from chordae.cli.commands import DATA, app
from chordae.core.console import complain, say
from chordae.core.environment import configure_process
from chordae.core.errors import BAD_INPUT_STATUS, ClusterError, InputError, StageError
from chordae.core.garbage import collect_seldom

app.add_typer(store.app, no_args_is_help=True, rich_help_panel=DATA)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        say(f"chordae {chordae.__version__}")
        raise Exit


def main() -> None:
    configure_process()
    collect_seldom()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, StageError, ClusterError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(BAD_INPUT_STATUS if isinstance(error, InputError) else getattr(error, "status", 1))
