"""A table of results, one metric a column."""

from collections.abc import Sequence
from dataclasses import dataclass

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.report.blocks import Table
from chordae.report.names import metric_name
from chordae.tasks.binary.metrics import ONE_CLASS


@dataclass(frozen=True)
class Row:
    heading: str  # shown once, above the rows that share it
    name: str
    result: Result
    calibration: str = RAW  # for the metrics that depend on one


def metric_table(
    rows: Sequence[Row],
    metrics: Sequence[str],
    caption: str,
    note: str = "",
    *,
    counts: bool = True,
    events: bool = True,
) -> Table:
    with_events = counts and events and any(row.result.events is not None for row in rows)
    cells, shown, heading = [], [], ""
    for row in rows:
        if row.heading != heading:
            heading = row.heading
            cells.append([heading])
        start = [row.name, text.count(row.result.n)] if counts else [row.name]
        if row.result.withheld:
            cells.append([*start, f"No figures: {row.result.withheld}"])
            continue
        figures = {metric: row.result.get(metric, row.calibration) for metric in metrics}
        shown += [(metric_name(metric), figure) for metric, figure in figures.items()]
        start += [text.count(row.result.events)] if with_events else []
        cells.append(start + [format_metric(metric, figure) for metric, figure in figures.items()])
    header = ["", *["n"] * counts, *["Events"] * with_events, *map(metric_name, metrics)]
    return Table(header, cells, caption, f"{note} {text.footnote(shown)}".strip())


def format_metric(metric: str, figure: Estimate, *, marked: bool = True) -> str:
    if figure.note == ONE_CLASS:
        return "one class"
    coarse = metric == "calibration_slope" or metric.endswith(("_mm", "_px"))
    return text.estimate(figure, 2 if coarse else 3, signed=metric == "cil", marked=marked)
