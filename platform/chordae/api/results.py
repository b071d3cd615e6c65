"""What the interface returns: reports, with their tables as DataFrames."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from chordae.core.console import complain
from chordae.core.environment import owns_process

if TYPE_CHECKING:
    from pandas import DataFrame

    from chordae.report.page import Page


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Report:
    """A report and its tables. A notebook shows the report."""

    summary: str
    """The main findings and any warnings, as the command prints them."""
    folder: Path | None
    """Where its files were written, if anywhere."""
    # Read at once, since a later run may replace them, and parsed only when they are asked for.
    _files: dict[str, bytes] = field(default_factory=dict)

    @property
    def html(self) -> str:
        """The report, as one page with no script and no outside asset."""
        return self._files["report.html"].decode()

    @cached_property
    def tables(self) -> dict[str, "DataFrame"]:
        """Every table, by its file's name without `.csv`."""
        from chordae.api.typed_tables import parse_table

        return {name[:-4]: parse_table(data) for name, data in self._files.items() if name.endswith(".csv")}

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        """In a frame, or its style sheet would restyle the notebook."""
        page = self.html.replace("&", "&amp;").replace('"', "&quot;")
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 80vh; border: 0"></iframe>'

    @classmethod
    def _of_page(cls, page: "Page", written: Path, out: Path | None, *others: str) -> Self:
        verdict = page.verdict
        width = max((len(name) for name, _ in verdict.figures), default=0)
        warnings = [f"warning: {warning}" for warning in verdict.warnings]
        if warnings and not owns_process():  # a caller may look at nothing but a table
            complain("\n".join(warnings))
        lines = [
            ("Synthetic data. " if page.synthetic else "") + verdict.summary,
            *(f"  {name:<{width}}  {figure}" for name, figure in verdict.figures),
            *warnings,
            *([f"Report: {out / 'report.html'}"] if out else []),
        ]
        files = report_files(written) | {name: (written / name).read_bytes() for name in others}
        return cls(summary="\n".join(lines), folder=out, _files=files)


class Evaluation(Report):
    """What `evaluate` returns."""

    @property
    def metrics(self) -> "DataFrame":
        """One row for each metric of each split, label and subgroup, with its 95% confidence interval."""
        return self.tables["metrics"]


class Comparison(Report):
    """What `compare` returns."""

    @property
    def comparison(self) -> "DataFrame":
        """One row for each paired difference, with its 95% confidence interval and p-value."""
        return self.tables["comparison"]


class Transport(Evaluation):
    """What `transport` returns."""

    @property
    def predictions(self) -> "DataFrame":
        """The model's predictions for the other cohort."""
        return self.tables["predictions"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class StudyResult(Evaluation):
    """What running a study returns."""

    model: str
    """The registered version that these results belong to, as NAME/VERSION."""

    @property
    def predictions(self) -> "DataFrame":
        """The out-of-fold and held-out predictions of every variant."""
        return self.tables["predictions"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Drift(Report):
    """What `drift` returns."""

    details: dict[str, Any]
    """The JSON that the command prints, with the alarms and any action taken."""

    @property
    def finding(self) -> str:
        """The conclusion, such as `stable`, as in the command's JSON."""
        return self.details["finding"]

    @property
    def checks(self) -> "DataFrame":
        """One row for each check."""
        return self.tables["checks"]


@contextmanager
def report_folder(out: Path | None) -> Iterator[Path]:
    """`out`, or else a private folder that goes with the block."""
    if out:
        yield out
        return
    with tempfile.TemporaryDirectory(prefix="chordae-report-") as folder:
        yield Path(folder, "report")


def report_files(folder: Path, tables: Iterable[Path] | None = None) -> dict[str, bytes]:
    """By default with the tables that the report lists, since a user's folder may hold others."""
    if tables is None:
        from chordae.report.output import listed_tables

        tables = [folder / name for name in sorted(listed_tables(folder))]
    return {path.name: path.read_bytes() for path in (folder / "report.html", *tables)}
