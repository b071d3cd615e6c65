"""The report of an external validation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.evaluation.recalibration import RAW
from chordae.operations.transport.analysis import Transport
from chordae.operations.transport.sensitivity import METRICS
from chordae.operations.transport.side_by_side import (
    attribution_sentences,
    attribution_table,
    side_by_side_section,
)
from chordae.report import exports
from chordae.report.blocks import Paragraph, Section
from chordae.report.charts import yield_chart
from chordae.report.cohort import cohort_section
from chordae.report.metric_table import Row, metric_table
from chordae.report.model_card import model_card, provenance_section
from chordae.report.output import write_report
from chordae.report.page import Page
from chordae.report.performance import performance_sections
from chordae.report.verdict import verdict


def write_transport_report(
    transport: Transport,
    model: str,
    *,
    synthetic: bool,
    warnings: Sequence[str],
    methods: Mapping[str, str],
    provenance: Mapping[str, str],
    out: Path,
) -> Page:
    evaluation, target = transport.evaluation, transport.target
    headline = replace(verdict(evaluation, warnings), detail=" ".join(attribution_sentences(transport)))
    sections = [
        _cohort(transport),
        side_by_side_section(transport),
        *performance_sections(evaluation),
        _prioritisation(transport),
        _sensitivity(transport),
        provenance_section(provenance),
        model_card(evaluation, methods, headline.summary),
    ]
    page = Page(
        kind="External validation",
        title=f"{model} on {target.name}",
        synthetic=synthetic or evaluation.predictions.synthetic,
        verdict=headline,
        sections=sections,
    )
    own = {"attribution.csv": attribution_table(transport), "sensitivity.csv": _sensitivity_table(transport)}
    own["flow.csv"] = pd.DataFrame(map(vars, target.flow))
    write_report(
        page, exports.metric_tables(evaluation) | {name: t for name, t in own.items() if len(t)}, out
    )
    return page


def _cohort(transport: Transport) -> Section:
    target, frame = transport.target, transport.evaluation.predictions.frame
    covariates = [name for name in target.covariates if frame[name].count()]
    section = cohort_section(transport.evaluation, covariates, target.flow)
    notes = [Paragraph(" ".join(target.notes))] if target.notes else []
    return replace(section, blocks=[*section.blocks, *notes])


def _prioritisation(transport: Transport) -> Section:
    evaluation = transport.evaluation
    curves = {
        group.label: (evaluation.curves[group], result.get("prevalence").value)
        for group, result in evaluation.leading.items()
        if group in evaluation.curves
    }
    caption = "The target's cases that are found by referring in order of score. The diagonal is chance."
    return Section("Prioritisation", [yield_chart(curves, caption)] if curves else [])


def _sensitivity(transport: Transport) -> Section:
    rows = []
    for group, primary in transport.evaluation.leading.items():
        if own := [each for each in transport.sensitivity if each.label == group.label]:
            rows.append(Row(group.label, "Primary analysis", primary))
            rows += [Row(group.label, f"{each.kind}: {each.name}", each.result) for each in own]
    table = metric_table(
        rows, METRICS, "The target under other assumptions.", "Calibration is of the raw scores."
    )
    return Section("Sensitivity analyses", [table] if rows else [])


def _sensitivity_table(transport: Transport) -> pd.DataFrame:
    return pd.DataFrame(
        {"analysis": each.kind, "name": each.name, "label": each.label, "metric": metric}
        | {"value": figure.value, "lower": figure.lower, "upper": figure.upper}
        | {"n": each.result.n, "events": each.result.events}
        for each in transport.sensitivity
        for (calibration, metric), figure in each.result.estimates.items()
        if calibration == RAW
    )
