"""`chordae init`, `run`, `stage` and `ui`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import chordae
from chordae.cli import options
from chordae.core.console import complain, say


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    pipeline: Annotated[str, Option(help="The pipeline, such as lung-mil. The study takes its name.")],
    dataset: options.Dataset = "manifest",
    data: Annotated[
        str | None,
        Option(
            metavar="PATH", help="A manifest or a data set, here or under s3://. Default: a synthetic cohort."
        ),
    ] = None,
    label: Annotated[
        list[str] | None, Option(help="A column to predict, as COLUMN or COLUMN:KIND. May be repeated.")
    ] = None,
    preset: Annotated[
        str, Option(help="The starting parameters: small, for two CPU cores, or paper.")
    ] = "small",
    in_place: Annotated[
        bool,
        Option(
            "--in-place", help="Track the files' hashes and copy nothing, as for any data set over 5 GiB."
        ),
    ] = False,
) -> None:
    """Make a git and DVC workspace with one study."""
    chordae.init(**locals())
    say(f"Next: cd {shlex.quote(str(folder))} && chordae run")


def run(study: options.Studies = None) -> None:
    """Bring studies up to date with `dvc repro`, register them, and summarise."""
    try:
        chordae.run(study)
    except chordae.BusyError as error:
        complain(f"error: {error}")
        raise Exit(os.EX_TEMPFAIL) from None


def stage(
    name: Annotated[str, Argument(help="The stage, such as train.")],
    study: Annotated[str, Argument(help="The study that it belongs to.")],
) -> None:
    """Run one stage, as dvc.yaml does."""
    chordae.stage(name, study)


def ui(port: Annotated[int, Option(min=1, max=65535, help="A port on 127.0.0.1.")] = 5000) -> None:
    """Open this workspace's runs and models in MLflow."""
    chordae.ui(port=port)
