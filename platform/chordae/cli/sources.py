"""`chordae link` and `chordae source`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chordae.core.console import noise_to, say
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace


class Direction(StrEnum):
    AFTER = "after"
    BEFORE = "before"
    EITHER = "either"


def link(
    manifest: Annotated[Path, Argument(help="A table with patient_id, path and acquired_at.")],
    labels: Annotated[Path, Option(help="A table with patient_id, a date and the labels.")],
    date: Annotated[str, Option(metavar="COLUMN", help="Its column of dates.")],
    out: Annotated[Path, Option(help="The manifest to write.")],
    days: Annotated[int, Option(min=0, help="The window, whose last day belongs to it.")] = 365,
    direction: Annotated[
        Direction, Option(help="Where the label lies, from the recording.")
    ] = Direction.AFTER,
    every: Annotated[
        bool, Option("--every", help="Keep every examination, not only a patient's latest.")
    ] = False,
    exact_times: Annotated[
        bool, Option("--exact-times", help="Trust both clocks, and not only their calendar days.")
    ] = False,
) -> None:
    """Give each recording the nearest label in a window of time."""
    from chordae.cohort.dated_labels import link_labels
    from chordae.cohort.linking import Link
    from chordae.study.workspace.access import protect_output
    from chordae.tables.writing import write_table

    rule = Link(days=days, direction=direction.value, one_a_patient=not every, calendar_days=not exact_times)
    linked = link_labels(manifest, labels, date, rule, out)
    protect_output(out, [manifest, labels])
    write_table(linked.manifest, out)
    for step in linked.flow:
        say(f"{step.description}: {step.recordings:,} recordings of {step.patients:,} patients")
    say(f"Wrote {out}.")


def source(
    study: Annotated[str, Argument(help="A study whose data was left in place.")],
    folder: Annotated[str, Argument(help="Where that data lies: on this machine, or under s3://.")],
    update: Annotated[bool, Option("--update", help="Accept changed, new and missing files.")] = False,
) -> None:
    """Say where a source that was too large to copy lies, and check it against its inventory."""
    from chordae.study.workspace.inventory import link_source
    from chordae.tracking.dvc import dvc_repo

    workspace = Workspace.find()
    if not workspace.inventory(study).exists():
        raise InputError(f"data/{study} holds no inventory. Its data was copied, or awaits `dvc pull`.")
    files = link_source(workspace, study, folder, accept_changes=update)
    if update:
        with noise_to(workspace.log("source")), dvc_repo(workspace) as repo:
            repo.add(str(workspace.data(study)))
    say(f"{study} reads {files:,} files from {folder}.")
