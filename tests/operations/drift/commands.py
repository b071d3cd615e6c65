import io
import json
from contextlib import redirect_stdout

import pytest
import typer

from chordae.cli.commands import drift


def run_drift(model, **options):
    """In this process. Gives the JSON that the command prints."""
    with redirect_stdout(io.StringIO()) as printed, pytest.raises(typer.Exit) as stop:
        drift(str(model), **options)
    summary = json.loads(printed.getvalue())
    assert stop.value.exit_code == summary["status"]
    return summary
