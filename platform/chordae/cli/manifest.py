"""`chordae manifest`."""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from chordae.core.console import say
from chordae.core.errors import first_few


class Match(StrEnum):
    NAME = "name"
    FOLDER = "folder"
    FILE = "file"
    PATIENT = "patient"
    ACCESSION = "accession"
    STUDY = "study"


def manifest(
    folder: Annotated[Path, typer.Argument(help="The folder of recordings.")],
    labels: Annotated[Path, typer.Option(help="The table of labels: CSV, TSV, XLSX or Parquet.")],
    on: Annotated[
        str,
        typer.Option(
            help="Its column that holds the patient, the accession number, the study or the file's name."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The manifest to write.")],
    match: Annotated[
        Match | None,
        typer.Option(help="The part of each path, or the DICOM tag, that holds the key, if in doubt."),
    ] = None,
    reader: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A reader's labels. Give it twice.")
    ] = None,
    consensus: Annotated[
        str,
        typer.Option(
            metavar="COLUMN", help="The final label: given where the readers differ, filled in elsewhere."
        ),
    ] = "diagnosis",
) -> None:
    """Build a manifest from a folder of recordings and a table of labels."""
    from chordae.cohort.joining import join_labels
    from chordae.study.workspace.access import protect_output
    from chordae.study.workspace.sources import files_in
    from chordae.tables.writing import write_table

    joined = join_labels(folder, labels, on, out, match, reader or (), consensus)
    protect_output(out, [labels, *files_in(folder)])
    write_table(joined.manifest, out)
    say(f"Wrote {out}, matching {on!r} to {joined.matched_by}.")
    say(f"Recordings: {len(joined.manifest):,}")
    say(f"Patients: {joined.manifest['patient_id'].nunique():,}")
    if "exam_id" in joined.manifest:
        say(f"Examinations: {joined.manifest['exam_id'].nunique():,}")
    if "view" in joined.manifest:
        say(f"Views: {_tally(joined.manifest['view'].fillna('unknown').tolist())}")
    if joined.not_recordings:
        suffixes = [path.suffix.lower() or "no suffix" for path in joined.not_recordings]
        say(f"Not recordings: {_tally(suffixes)}")
    if joined.masks:
        say(f"Left out, as masks ({len(joined.masks):,}): {first_few(joined.masks)}")
    for remark in joined.remarks:
        say(remark)
    for title, lines in (
        (f"Left out, with no row in {labels}", joined.recordings_without_row),
        (f"Left out, with no recording in {folder}", joined.rows_without_recording),
        ("Near misses", joined.hints),
    ):
        if lines:
            say(f"\n{title} ({len(lines):,}):\n  " + "\n  ".join(lines))


def _tally(names: list[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in sorted(Counter(names).items()))
