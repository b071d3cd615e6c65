"""The report of an external validation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.evaluation.results import Results
from chordae.report import exports
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.cohort import flow_table
from chordae.report.metric_table import format_metric
from chordae.report.model_card import provenance_section
from chordae.report.output import write_report
from chordae.report.page import Page
from chordae.study.reports.cohort import cohort_section
from chordae.study.reports.sections import model_card, performance_sections, verdict
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.predictions import SOURCE
from chordae.tasks.transport import Additions, ExternalValidation, Transport


def write_transport_report(
    validation: ExternalValidation,
    model: str,
    *,
    warnings: Sequence[str],
    methods: Mapping[str, str],
    provenance: Mapping[str, str],
    out: Path,
) -> Page:
    evaluation, target = validation.evaluation, validation.target
    parts = list(dict.fromkeys(map(Transport.for_kind, evaluation.kinds)))
    additions = [part.additions(validation) for part in parts]
    headline = verdict(evaluation, [*warnings, *(line for each in additions for line in each.warnings)])
    detail = " ".join(line for each in additions for line in each.sentences)
    both_sites = [*_both_sites(validation, parts), *(block for each in additions for block in each.blocks)]
    sections = [
        _cohort(validation),
        Section("Source and target", both_sites),
        *performance_sections(evaluation),
        *(section for each in additions for section in each.sections),
        provenance_section(provenance),
        model_card(evaluation, methods, headline.summary),
    ]
    page = Page(
        kind="External validation",
        title=f"{model} on {target.name}",
        synthetic=evaluation.predictions.synthetic,
        verdict=replace(headline, detail=detail),
        sections=sections,
    )
    write_report(page, _tables(validation, additions), out)
    return page


def _tables(validation: ExternalValidation, additions: Sequence[Additions]) -> dict[str, pd.DataFrame]:
    """Several tasks may add to one table."""
    results, parts = dict(validation.evaluation.results), defaultdict(list)
    for each in additions:
        for group, estimates in each.estimates.items():
            results[group] = replace(results[group], estimates=results[group].estimates | estimates)
        for name, table in each.tables.items():
            parts[name].append(table)
    tables = {name: pd.concat(frames) for name, frames in parts.items()}
    tables["flow.csv"] = pd.DataFrame(map(vars, validation.target.flow))
    return exports.metric_tables(Results(results)) | {
        name: each for name, each in tables.items() if len(each)
    }


def _cohort(validation: ExternalValidation) -> Section:
    target, frame = validation.target, validation.evaluation.predictions.frame
    covariates = [name for name in target.covariates if frame[name].count()]
    section = cohort_section(validation.evaluation, covariates, target.flow)
    notes = [Paragraph(" ".join(target.notes))] if target.notes else []
    return replace(section, blocks=[*section.blocks, *notes])


def _both_sites(validation: ExternalValidation, parts: Sequence[type[Transport]]) -> Iterator[Block]:
    if source := validation.source:
        yield Paragraph(" ".join([f"The source is {source.name}.", *source.notes]))
        yield from filter(None, (_comparison(validation.evaluation, part) for part in parts))
        if source.flow:
            yield replace(
                flow_table(source.flow, source.predictions.unit), caption="The source’s cohort flow."
            )


def _comparison(evaluation: Evaluation, part: type[Transport]) -> Table | None:
    header, rows = [], []
    for group, target in evaluation.leading.items():
        source, lead = evaluation.results.get(replace(group, split=SOURCE)), target.headline
        names = part.compared or [name for name, metric in target.metrics.items() if metric.key]
        if source and Transport.for_kind(target.kind) is part and set(names) <= set(target.metrics):
            metrics = [target.metrics[name] for name in names]
            header = ["", "n", *(metric.title for metric in metrics), f"{lead.title} change"]
            difference = target.get(lead.name).value - source.get(lead.name).value
            change = text.number(difference, lead.digits, signed=True)
            rows.append([group.label])
            for site, result, last in (("Source", source, ""), ("Target", target, change)):
                figures = (format_metric(each, result.get(each.name), marked=False) for each in metrics)
                rows.append([site, text.count(result.n), *figures, last])
    return Table(header, rows, part.caption) if rows else None
