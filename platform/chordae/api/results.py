"""What the interface returns: reports, with their tables as DataFrames."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from chordae.core.console import complain
from chordae.core.environment import owns_process
from chordae.tables.formulas import unescape
from chordae.tables.number_patterns import PLAIN

if TYPE_CHECKING:
    from chordae.report.page import Page

# Text, however much their values look like numbers.
_NAMES = {"patient_id", "exam_id", "split", "label", "subgroup", "level", "variant", "variant_a", "variant_b"}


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
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by its file's name without `.csv`."""
        return {name[:-4]: _parse(data) for name, data in self._files.items() if name.endswith(".csv")}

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
    def metrics(self) -> pd.DataFrame:
        """One row for each metric of each split, label and subgroup, with its 95% confidence interval."""
        return self.tables["metrics"]


class Comparison(Report):
    """What `compare` returns."""

    @property
    def comparison(self) -> pd.DataFrame:
        """One row for each paired difference, with its 95% confidence interval and p-value."""
        return self.tables["comparison"]


class Transport(Evaluation):
    """What `transport` returns."""

    @property
    def predictions(self) -> pd.DataFrame:
        """The model's predictions for the other cohort."""
        return self.tables["predictions"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class StudyResult(Evaluation):
    """What running a study returns."""

    model: str
    """The registered version that these results belong to, as NAME/VERSION."""

    @property
    def predictions(self) -> pd.DataFrame:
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
    def checks(self) -> pd.DataFrame:
        """One row for each check."""
        return self.tables["checks"]


@contextmanager
def report_folder(out: Path | None) -> Iterator[Path]:
    """`out`, or else a private folder that goes with the block."""
    if out:
        yield out
        return
    with TemporaryDirectory(prefix="chordae-report-") as folder:
        yield Path(folder, "report")


def report_files(folder: Path, tables: Iterable[Path] | None = None) -> dict[str, bytes]:
    """By default with the tables that the report lists, since a user's folder may hold others."""
    if tables is None:
        from chordae.report.output import listed_tables

        tables = [folder / name for name in sorted(listed_tables(folder))]
    return {path.name: path.read_bytes() for path in (folder / "report.html", *tables)}


def _parse(data: bytes) -> pd.DataFrame:
    cells = pd.read_csv(io.BytesIO(data), dtype="str", keep_default_na=False, na_values=[""])
    return pd.DataFrame({name: _typed(unescape(text)) for name, text in cells.items()})


def _typed(text: pd.Series) -> pd.Series:
    """Numbers only where nothing is lost: 007, a long identifier, and 1.1 beside 1.10 stay text."""
    values = text.dropna()
    if text.name in _NAMES or values.str.fullmatch(r"[-+]?(0\d.*|\d{16,})").any():
        return text
    if len(values) == len(text) > 0 and values.isin(["True", "False"]).all():
        return text == "True"
    if not values.str.fullmatch(f"{PLAIN}|-?inf").all():
        return text
    numbers = text.astype("int64" if text.str.fullmatch(r"-?\d+").all() else "float64")
    return numbers if numbers.nunique() == values.replace("-0.0", "0.0").nunique() else text
