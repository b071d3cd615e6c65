"""What `chordae evaluate` does: the report for anyone's predictions, outside a study."""

from collections.abc import Sequence
from pathlib import Path

from chordae.report import exports
from chordae.report import formatting as text
from chordae.report.model_card import provenance_section
from chordae.report.output import write_report
from chordae.report.page import Page
from chordae.study.reports.cohort import cohort_section
from chordae.study.reports.sections import model_card, performance_sections, settings_of, verdict
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.reading import table_hash
from chordae.tables.table import Table
from chordae.tasks.binary import options as binary
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.excluded_rows import rows_to_judge
from chordae.tasks.grades.options import with_grades
from chordae.tasks.number.options import with_cut_offs
from chordae.tasks.predictions import choose, parse_predictions, predictions_table
from chordae.tasks.scores import Calibrators


def evaluate_table(
    source: Path | Table,
    out: Path,
    *,
    by: Sequence[str] = (),
    grades: Sequence[str] = (),
    priors: Sequence[str] = (),
    thresholds: Sequence[str] = (),
    cut_offs: Sequence[str] = (),
    split: str | None = None,
    sensitivity: float | None = None,
    bootstrap: int = 2000,
    seed: int = 0,
    with_training: bool = False,
    coding: Coding = UNDECLARED,
    saved: Calibrators | None = None,
) -> Page:
    """The options are as typed. `saved` are the calibrators of the registered version whose table this is."""
    by = list(dict.fromkeys(by))
    whole = predictions_table(source, by)
    table, left_out = rows_to_judge(whole, with_training=with_training)
    predictions = with_cut_offs(cut_offs, parse_predictions(with_grades([table], grades)[0], by, coding))
    options = EvaluationOptions(
        by=by,
        split=split and choose(split, predictions.splits, f"{table.path}: the split"),
        priors=binary.priors(priors, predictions),
        thresholds=binary.stated_thresholds(predictions) | binary.thresholds(thresholds, predictions),
        frozen=binary.stated_calibrators(predictions, table.path),
        sensitivity=sensitivity or predictions.sensitivity,
        saved_thresholds=binary.saved_thresholds(saved, sensitivity),
        bootstrap=bootstrap,
        seed=seed,
    )
    evaluation, names = evaluate(predictions, options), predictions.names
    headline = verdict(evaluation, left_out)
    provenance = {"Predictions, SHA-256": table_hash(whole)} | binary.meaning_of_scores("Scores", predictions)
    sections = [
        cohort_section(evaluation, [name for name in by if name not in predictions.default_subgroups]),
        *performance_sections(evaluation),
        provenance_section(provenance | settings_of(options)),
        model_card(evaluation, {}, headline.summary),
    ]
    title = f"Predictions of {text.listing(names) if len(names) < 4 else text.count(len(names), 'label')}"
    page = Page(
        kind="Evaluation", title=title, synthetic=predictions.synthetic, verdict=headline, sections=sections
    )
    write_report(page, exports.metric_tables(evaluation), out)
    return page
