"""Renders a report as one HTML file, with no script and no outside asset."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from chordae.report.blocks import Chart, Section
from chordae.report.plots.drawing import plot_svg
from chordae.report.plots.parts import Plot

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
    def data_uri(chart: Chart | Plot) -> str:
        # As an image, a chart's identifiers and styles cannot meet those of the page or of another chart.
        return "data:image/svg+xml;base64," + base64.b64encode(svg(chart, page.synthetic).encode()).decode()

    environment = Environment(
        loader=PackageLoader("chordae.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_uri=data_uri, kind=lambda block: type(block).__name__, parts=_parts)
    sections = [section for section in page.sections if section.blocks]
    return environment.get_template("report.html").render(page=page, sections=sections, tables=tables)


def svg(chart: Chart | Plot, synthetic: bool) -> str:
    if isinstance(chart, Plot):
        return plot_svg(chart, synthetic)
    from chordae.report.figures import chart_svg  # late: most reports need no Matplotlib

    return chart_svg(chart, synthetic)


def _parts(cell: str) -> tuple[str, ...]:
    """A figure and its interval, which is set in smaller type."""
    match = _INTERVAL.fullmatch(cell)
    return match.groups() if match else (cell, "")
