"""A segmentation's reports: a study's, and those for anyone's table of frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from chordae.cohort.flow import FlowStep
from chordae.report import exports
from chordae.report.blocks import Section
from chordae.report.cohort import cohort_section
from chordae.report.contrasts import contrast_section, contrast_summary
from chordae.report.model_card import provenance_section
from chordae.report.output import write_report
from chordae.report.page import Page
from chordae.report.tracked import tracked_metrics
from chordae.study.reports.standalone import settings_of
from chordae.study.reports.study import StudyRecord
from chordae.tasks.comparison import Side
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.masks.comparison import compare_frames
from chordae.tasks.masks.metrics import evaluate_frames
from chordae.tasks.masks.report import model_card, performance_section, subgroup_section
from chordae.tasks.masks.verdict import verdict
from chordae.tasks.predictions import TEST, Predictions


def write_segmentation_study(record: StudyRecord, out: Path) -> dict[str, float]:
    """Returns the figures to track."""
    predictions = Predictions.of(record.predictions)
    plan = EvaluationOptions(
        by=record.by,
        selected_on_development=record.selected_on_development,
        bootstrap=record.bootstrap,
        seed=record.seed,
    )
    evaluation = evaluate_frames(predictions, plan)
    pairs = [(Side(a, a, predictions, a), Side(b, b, predictions, b)) for a, b in record.contrasts]
    contrasts, unpaired = compare_frames(pairs, replace(plan, split=TEST))
    headline = replace(verdict(evaluation, [*record.warnings, *unpaired]), detail=contrast_summary(contrasts))
    sections = [
        cohort_section(evaluation, record.covariates, record.flow, record.everyone, record.usage),
        performance_section(evaluation),
        subgroup_section(evaluation),
        contrast_section("Contrasts named in advance", [], contrasts),
        *record.sections,
        provenance_section(record.provenance),
        model_card(evaluation, record.methods, headline.summary),
    ]
    kind = f"Study report · {record.pipeline}"
    page = Page(kind=kind, title=record.name, synthetic=record.synthetic, verdict=headline, sections=sections)
    write_report(page, exports.metric_tables(evaluation) | exports.comparison_tables(contrasts), out)
    return tracked_metrics(evaluation)


def write_frames_report(
    predictions: Predictions,
    plan: EvaluationOptions,
    provenance: Mapping[str, str],
    out: Path,
    *,
    kind: str = "Evaluation",
    flow: Sequence[FlowStep] = (),
    warnings: Sequence[str] = (),
    extra: Sequence[Section] = (),
) -> Page:
    evaluation = evaluate_frames(predictions, plan)
    headline = verdict(evaluation, warnings)
    sections = [
        cohort_section(evaluation, [], flow),
        performance_section(evaluation),
        subgroup_section(evaluation),
        *extra,
        provenance_section({**provenance, **settings_of(plan)}),
        model_card(evaluation, {}, headline.summary),
    ]
    page = Page(
        kind=kind, title="Segmentation", synthetic=predictions.synthetic, verdict=headline, sections=sections
    )
    write_report(page, exports.metric_tables(evaluation), out)
    return page
