"""A study's report."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from chordae.cohort.flow import FlowStep
from chordae.evaluation.comparison import Pair, compare
from chordae.evaluation.names import MAIN
from chordae.evaluation.shortcut import audit_shortcuts, with_reported_aurocs
from chordae.report import exports
from chordae.report.blocks import Section
from chordae.report.cohort import cohort_section
from chordae.report.contrasts import contrast_section, contrast_summary
from chordae.report.model_card import model_card, provenance_section
from chordae.report.output import write_report
from chordae.report.page import Page
from chordae.report.performance import performance_sections
from chordae.report.screening_target import target_sections
from chordae.report.shortcuts import shortcut_section, shortcut_warnings
from chordae.report.tracked import tracked_metrics
from chordae.report.verdict import verdict
from chordae.study.reports.readers import pair_readers
from chordae.tables.table import Table
from chordae.tasks.binary.screening_target import ScreeningTarget
from chordae.tasks.calibrators import Calibrators, operating_points
from chordae.tasks.comparison import Pairing, Side, pair_models
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import TEST, Predictions, choose


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    name: str
    pipeline: str
    synthetic: bool
    predictions: pd.DataFrame  # raw scores; development rows are out-of-fold
    covariates: list[str]
    by: list[str]
    acquisition: pd.DataFrame  # indexed by exam_id
    operating: Calibrators  # of the variant `main`, by label
    selected_on_development: bool
    flow: list[FlowStep]
    contrasts: list[tuple[str, str]]
    bootstrap: int
    seed: int
    provenance: dict[str, str]
    methods: dict[str, str]
    everyone: pd.DataFrame | None = None  # each examination, scored or not: keys, covariates and y_<label>
    readers: tuple[str, Table] | None = None  # a label, and readers' calls of it
    sections: list[Section] = field(default_factory=list)
    usage: list[FlowStep] = field(default_factory=list)  # the patients, by what they were used for
    targets: dict[str, ScreeningTarget] = field(default_factory=dict)  # by label
    warnings: list[str] = field(default_factory=list)  # of what the predictions cannot show


def write_study_report(record: StudyRecord, out: Path) -> dict[str, float]:
    """Write report.html and its tables into `out`, and return the figures to track."""
    predictions, plan = Predictions.of(record.predictions), _plan(record)
    evaluation = evaluate(predictions, plan)
    audits = with_reported_aurocs(audit_shortcuts(predictions, record.acquisition, record.seed), evaluation)
    pairs, unpaired = _pairs(record, predictions, plan)
    contrasts = compare(pairs, plan) if pairs else []
    readings = _readings(record, predictions, plan)
    against_readers = compare(readings.pairs, plan) if readings.pairs else []
    headline = verdict(evaluation, [*record.warnings, *shortcut_warnings(evaluation, audits), *unpaired])
    sections = [
        cohort_section(evaluation, record.covariates, record.flow, record.everyone, record.usage),
        *performance_sections(evaluation),
        *target_sections(evaluation, record.targets),
        contrast_section("Contrasts named in advance", pairs, contrasts),
        contrast_section("The model against readers", readings.pairs, against_readers),
        shortcut_section(evaluation, audits, list(record.acquisition.columns)),
        *record.sections,
        provenance_section(record.provenance),
        model_card(evaluation, record.methods, headline.summary),
    ]
    if contrasts:
        headline = replace(headline, detail=contrast_summary(contrasts))
    kind = f"Study report · {record.pipeline}"
    page = Page(kind=kind, title=record.name, synthetic=record.synthetic, verdict=headline, sections=sections)
    tables = exports.metric_tables(evaluation) | exports.comparison_tables(contrasts)
    tables |= {f"reader_{name}": table for name, table in exports.comparison_tables(against_readers).items()}
    write_report(page, tables | exports.shortcut_tables(audits), out)
    return tracked_metrics(evaluation)


def _plan(record: StudyRecord) -> EvaluationOptions:
    plan = EvaluationOptions(
        by=record.by,
        registered=record.operating,
        selected_on_development=record.selected_on_development,
        bootstrap=record.bootstrap,
        seed=record.seed,
    )
    targets = {point.sensitivity for point in operating_points(record.operating).values()}
    if len(targets) > 1:
        raise ValueError("a study's labels must share one target sensitivity")
    return replace(plan, sensitivity=targets.pop()) if targets else plan


def _pairs(
    record: StudyRecord, predictions: Predictions, plan: EvaluationOptions
) -> tuple[list[Pair], list[str]]:
    def side(name: str) -> Side:
        variant = choose(name, predictions.variants, "the contrast's variant")
        return Side(variant, f"the variant {variant!r}", predictions, variant)

    pairings = [pair_models(side(a), side(b), replace(plan, split=TEST)) for a, b in record.contrasts]
    return [pair for each in pairings for pair in each.pairs], [w for each in pairings for w in each.warnings]


def _readings(record: StudyRecord, predictions: Predictions, plan: EvaluationOptions) -> Pairing:
    """Each heading of the section gives its number of examinations, so the pairing's warnings add nothing."""
    if record.readers is None:
        return Pairing([], [])
    label, calls = record.readers
    return pair_readers(Side(MAIN, "the study", predictions, MAIN), calls, replace(plan, split=TEST), [label])
