"""`chordae manifest` and `chordae validate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import chordae
from chordae.cli import options
from chordae.core.console import say


def manifest(
    folder: Annotated[Path, Argument(help="The folder of recordings.")],
    labels: Annotated[Path, Option(help="The table of labels: CSV, TSV, XLSX or Parquet.")],
    on: Annotated[
        str,
        Option(help="Its column that holds the patient, the accession number, the study or the file's name."),
    ],
    out: Annotated[Path, Option(help="The manifest to write.")],
    match: Annotated[
        Literal["name", "folder", "file", "patient", "accession", "study"] | None,
        Option(help="The part of each path, or the DICOM tag, that matches --on. Default: inferred."),
    ] = None,
    reader: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="One reader's labels. Give it twice, for two readers."),
    ] = None,
    consensus: Annotated[
        str,
        Option(
            metavar="COLUMN", help="The final label: given where the readers differ, filled in elsewhere."
        ),
    ] = "diagnosis",
) -> None:
    """Build a manifest from a folder of recordings and a table of labels."""
    chordae.manifest(**locals())


def validate(
    manifest: Annotated[Path, Argument(help="A table with one row for each recording.")],
    label: Annotated[
        list[str] | None, Option(help="A label to check, as COLUMN or COLUMN:KIND. May be repeated.")
    ] = None,
    covariate: Annotated[
        list[str] | None, Option(help="A covariate to check. May be repeated. Default: age and sex.")
    ] = None,
    docs: Annotated[Path | None, Option(help="A folder for Great Expectations' Data Docs.")] = None,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    kind: options.Kinds = None,
) -> None:
    """Check a manifest and its files."""
    say("\n".join(chordae.validate(**locals())))
