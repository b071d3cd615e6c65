"""`chordae link` and `chordae source`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import chordae
from chordae.core.console import say


def link(
    manifest: Annotated[Path, Argument(help="A table with patient_id, path and acquired_at.")],
    labels: Annotated[Path, Option(help="A table with patient_id, a date and the labels.")],
    date: Annotated[str, Option(metavar="COLUMN", help="Its column of dates.")],
    out: Annotated[Path, Option(help="The manifest to write.")],
    days: Annotated[int, Option(min=0, help="The most days between a recording and its label.")] = 365,
    direction: Annotated[
        Literal["after", "before", "either"],
        Option(help="Whether the label comes after or before the recording."),
    ] = "after",
    every: Annotated[
        bool, Option("--every", help="Keep every examination, not only a patient's latest.")
    ] = False,
    exact_times: Annotated[
        bool, Option("--exact-times", help="Compare times of day, and not only calendar days.")
    ] = False,
) -> None:
    """Give each recording the nearest label in a window of time."""
    chordae.link(**locals())
    say(f"Wrote {out}.")


def source(
    study: Annotated[str, Argument(help="A study whose data was left in place.")],
    folder: Annotated[str, Argument(help="Where that data is: on this machine, or under s3://.")],
    update: Annotated[bool, Option("--update", help="Accept changed, new and missing files.")] = False,
) -> None:
    """Say where data that was too large to copy is, and check it against its inventory."""
    files = chordae.source(**locals())
    say(f"{study} reads {files:,} files from {folder}.")
