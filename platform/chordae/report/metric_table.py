"""A table of results, one metric a column."""

from collections.abc import Sequence
from dataclasses import dataclass

from chordae.evaluation.estimate import ONE_CLASS, Estimate
from chordae.evaluation.metric import Metric
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.report.blocks import Table


@dataclass(frozen=True)
class Row:
    heading: str  # shown once, above the rows that share it
    name: str
    result: Result
    calibration: str = RAW  # for the metrics that depend on one


def metric_table(
    rows: Sequence[Row],
    names: Sequence[str],
    caption: str,
    note: str = "",
    *,
    counts: bool = True,
    events: bool = True,
) -> Table:
    declared = {name: metric for row in rows for name, metric in row.result.metrics.items()}
    metrics = [declared[name] for name in names if name in declared]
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
        own = (row.result.metrics.get(metric.name, metric) for metric in metrics)  # a label has its digits
        figures = [(metric, row.result.get(metric.name, row.calibration)) for metric in own]
        shown += [(metric.title, figure) for metric, figure in figures]
        start += [text.count(row.result.events)] if with_events else []
        cells.append(start + [format_metric(metric, figure) for metric, figure in figures])
    header = ["", *["n"] * counts, *["Events"] * with_events, *(metric.title for metric in metrics)]
    return Table(header, cells, caption, f"{note} {text.footnote(shown)}".strip())


def format_metric(metric: Metric, figure: Estimate, *, marked: bool = True) -> str:
    if figure.note == ONE_CLASS:
        return "one class"
    return text.estimate(figure, metric.digits, signed=metric.signed, marked=marked)
