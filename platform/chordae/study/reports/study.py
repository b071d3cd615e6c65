"""A study's report."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from chordae.cohort.flow import FlowStep
from chordae.evaluation.comparison import Comparison
from chordae.evaluation.names import MAIN
from chordae.evaluation.rater_agreement import Agreement
from chordae.report import exports
from chordae.report.blocks import Section
from chordae.report.contrasts import contrast_section, contrast_summary
from chordae.report.mlflow_metrics import tracked_metrics
from chordae.report.model_card import provenance_section
from chordae.report.output import write_report
from chordae.report.page import Page
from chordae.report.rater_agreement import agreement_section, agreement_tables
from chordae.study.reports.cohort import cohort_section
from chordae.study.reports.readers import compare_readers
from chordae.study.reports.sections import model_card, performance_sections, verdict
from chordae.tables.table import Table
from chordae.tasks.binary.report.screening_target import screening_sections
from chordae.tasks.binary.screening_target import ScreeningTarget
from chordae.tasks.comparison import compare_variants
from chordae.tasks.evaluation import EvaluatedModel, evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import TEST, Predictions
from chordae.tasks.shortcut_report import shortcut_report


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    name: str
    pipeline: str
    synthetic: bool
    predictions: pd.DataFrame  # raw scores; development rows are out-of-fold
    covariates: list[str]
    options: EvaluationOptions
    acquisition: pd.DataFrame  # indexed by exam_id
    flow: list[FlowStep]
    contrasts: list[tuple[str, str]]
    provenance: dict[str, str]
    methods: dict[str, str]
    examinations: pd.DataFrame | None = None  # all of them, scored or not: keys, covariates and truth
    readers: tuple[str, Table] | None = None  # a label, and readers' calls of it
    sections: list[Section] = field(default_factory=list)
    usage: list[FlowStep] = field(default_factory=list)  # the patients, by what they were used for
    screening_targets: dict[str, ScreeningTarget] = field(default_factory=dict)  # by label
    warnings: list[str] = field(default_factory=list)  # of what the predictions cannot show


def write_study_report(record: StudyRecord, out: Path) -> dict[str, float]:
    """Write report.html and its tables into `out`, and return the figures to track."""
    predictions = Predictions.of(record.predictions)
    options = replace(record.options, sensitivity=predictions.sensitivity)
    evaluation, on_test = evaluate(predictions, options), replace(options, split=TEST)
    audit = shortcut_report(evaluation, record.acquisition)
    variants = compare_variants(predictions, record.contrasts, on_test)
    # Each heading of the readers' section gives its number of examinations, so their warnings add nothing.
    readers, agreements = Comparison(), list[Agreement]()
    if record.readers:
        label, calls = record.readers
        model = EvaluatedModel(predictions, on_test, MAIN, name=MAIN, source="the study")
        readers, agreements = compare_readers(model, calls, [label])
    warnings = [*record.warnings, *audit.warnings, *variants.warnings]
    headline = replace(verdict(evaluation, warnings), detail=contrast_summary(variants.contrasts))
    sections = [
        cohort_section(evaluation, record.covariates, record.flow, record.examinations, record.usage),
        *performance_sections(evaluation),
        *screening_sections(evaluation, record.screening_targets),
        contrast_section("Contrasts named in advance", variants.contrasts),
        contrast_section("The model against readers", readers.contrasts),
        agreement_section(agreements),
        *audit.sections,
        *record.sections,
        provenance_section(record.provenance),
        model_card(evaluation, record.methods, headline.summary),
    ]
    kind = f"Study report · {record.pipeline}"
    page = Page(kind=kind, title=record.name, synthetic=record.synthetic, verdict=headline, sections=sections)
    tables = exports.metric_tables(evaluation) | exports.comparison_tables(variants.contrasts)
    tables["headlines.csv"] = exports.headline_table(evaluation)
    for name, table in exports.comparison_tables(readers.contrasts).items():
        tables[f"reader_{name}"] = table
    write_report(page, tables | agreement_tables(agreements) | dict(audit.tables), out)
    return tracked_metrics(evaluation)
