"""`chordae validate`."""

from pathlib import Path
from typing import Annotated

import typer

from chordae.cli.coding import Kinds, MissingCodes, TrueValues, coding_of
from chordae.core.console import say


def validate(
    manifest: Annotated[Path, typer.Argument(help="A table with one row a recording.")],
    label: Annotated[list[str] | None, typer.Option(help="A label column to check. May be repeated.")] = None,
    covariate: Annotated[
        list[str] | None, typer.Option(help="A covariate to check, in place of age and sex. May be repeated.")
    ] = None,
    docs: Annotated[Path | None, typer.Option(help="A folder for Data Docs.")] = None,
    missing_code: MissingCodes = None,
    true_value: TrueValues = None,
    kind: Kinds = None,
) -> None:
    """Check a manifest and its files."""
    from chordae.study.manifest_check import check_manifest

    coding = coding_of(missing_code, true_value, kind)
    say("\n".join(check_manifest(manifest, label or [], covariate or [], docs, coding)))
