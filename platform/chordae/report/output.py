"""Writes a report's files together."""

import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from chordae.core.errors import InputError
from chordae.report.page import Page, render
from chordae.tables.writing import write_table


def write_report(page: Page, tables: Mapping[str, pd.DataFrame], out: Path) -> None:
    """Earlier files are replaced only once all the new ones exist, and none is left to pass for current."""
    html = render(page, list(tables))
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as folder:
            (Path(folder) / "report.html").write_text(html, encoding="utf-8")
            for name, table in tables.items():
                write_table(table, Path(folder) / name)
            for name in _superseded(out, tables.keys()):
                (out / name).unlink(missing_ok=True)
            for file in Path(folder).iterdir():
                file.replace(out / file.name)
    except OSError as error:
        raise InputError(f"{out}: the report cannot be written here ({error.strerror or error}).") from None


def listed_tables(folder: Path) -> list[str]:
    """The tables that the folder's report lists as its own. Any other file is the user's."""
    report = folder / "report.html"
    html = report.read_text(encoding="utf-8", errors="replace") if report.is_file() else ""
    listed = re.search(r'<meta name="chordae-tables" content="([\w. ]*)">', html)
    return [name for name in listed[1].split() if name.endswith(".csv")] if listed else []


def _superseded(out: Path, written: Collection[str]) -> set[str]:
    """Tables of an earlier evaluation that this one lacks."""
    names = set(listed_tables(out))
    return names.difference(written) if "metrics.csv" in names.intersection(written) else set()
