"""The `chordae` command."""

import sys

import typer

from chordae.console import complain
from chordae.errors import BAD_INPUT_STATUS, InputError

app = typer.Typer(
    help="From raw ultrasound and ECG recordings to a registered model with a report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app()
    except InputError as error:
        complain(f"error: {error}")
        sys.exit(BAD_INPUT_STATUS)
