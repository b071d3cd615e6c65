"""Renders a report as one HTML file, with no script and no outside asset."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from chordae.core.forks import map_in_forks
from chordae.report.blocks import Chart, Section
from chordae.report.style import svg

_INTERVAL = re.compile(r"(\S+) (\(\S+ to \S+\)†?)")


@dataclass(frozen=True)
class Verdict:
    summary: str
    warnings: Sequence[str]
    figures: Sequence[tuple[str, str]] = ()  # headline figures, by name
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Page:
    kind: str
    title: str
    synthetic: bool
    verdict: Verdict
    sections: Sequence[Section]  # those with no block are left out


def render(page: Page, tables: Sequence[str] = ()) -> str:
    def data_uri(chart: Chart) -> str:
        # As an image, a chart's identifiers and styles cannot meet those of the page or of another chart.
        return "data:image/svg+xml;base64," + base64.b64encode(svg(chart, page.synthetic).encode()).decode()

    charts = [block for section in page.sections for block in section.blocks if isinstance(block, Chart)]
    drawn = dict(zip(charts, map_in_forks(data_uri, charts), strict=True))
    environment = Environment(
        loader=PackageLoader("chordae.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_uri=drawn.get, kind=lambda block: type(block).__name__, parts=_parts)
    sections = [section for section in page.sections if section.blocks]
    return environment.get_template("report.html").render(page=page, sections=sections, tables=tables)


def _parts(cell: str) -> tuple[str, ...]:
    """A figure and its interval, which is set in smaller type."""
    match = _INTERVAL.fullmatch(cell)
    return match.groups() if match else (cell, "")
