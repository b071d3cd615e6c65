"""What `chordae compare` does: the report that sets a model against another, or against human readers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from chordae.core.errors import InputError, first_few
from chordae.evaluation.comparison import Contrast
from chordae.evaluation.difference import MOVER
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.rater_agreement import Agreement
from chordae.report import exports
from chordae.report import formatting as text
from chordae.report.contrasts import contrast_figures, contrast_section, contrast_summary, primary
from chordae.report.model_card import provenance_section
from chordae.report.output import write_report
from chordae.report.page import Page, Verdict
from chordae.report.rater_agreement import agreement_section, agreement_tables
from chordae.study.reports.readers import compare_readers, holds_calls
from chordae.study.reports.sections import settings_of
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.reading import read_table, table_hash
from chordae.tables.table import Table
from chordae.tasks.binary import options as binary
from chordae.tasks.comparison import compare_models
from chordae.tasks.evaluation import EvaluatedModel
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.excluded_rows import rows_to_judge
from chordae.tasks.grades.options import with_grades
from chordae.tasks.number.options import with_cut_offs
from chordae.tasks.predictions import choose, parse_predictions
from chordae.tasks.scores import Calibrators

# Of predictions and of readers' calls, which have no required column in common.
_KNOWN_COLUMNS = ("patient_id", "exam_id", "split", "variant", "reader", "call")


@dataclass(frozen=True)
class Source:
    table: Path | Table
    reference: str | None = None  # runs:/ID or NAME@ALIAS, if the table was found by one
    variant: str | None = None
    saved: Calibrators | None = None  # of the registered version whose table this is


def compare_tables(
    a: Source,
    b: Source,
    out: Path,
    *,
    labels: Sequence[str] = (),
    grades: Sequence[str] = (),
    thresholds: Sequence[str] = (),
    cut_offs: Sequence[str] = (),
    split: str | None = None,
    sensitivity: float | None = None,
    bootstrap: int = 2000,
    seed: int = 0,
    with_training: bool = False,
    coding: Coding = UNDECLARED,
) -> Page:
    """The options are as typed."""
    tables = [read_table(each.table, known=_KNOWN_COLUMNS) for each in (a, b)]
    (first, of_a), (second, of_b) = (rows_to_judge(table, with_training=with_training) for table in tables)
    first, second = with_grades([first, second], grades)
    name_a, name_b = _names(a, b, first.path, second.path)
    models = [_model(name_a, first, a.variant, coding, cut_offs)]
    predictions = models[0].predictions
    labels = [choose(name, predictions.names, f"{first.path}: the label") for name in labels]
    options = EvaluationOptions(
        split=split,
        thresholds=binary.thresholds(thresholds, predictions),
        sensitivity=sensitivity or predictions.sensitivity,
        bootstrap=bootstrap,
        seed=seed,
    )
    models += [] if holds_calls(second) else [_model(name_b, second, b.variant, coding)]
    provenance = {
        f"Table {side}, SHA-256": table_hash(table) for side, table in zip("AB", tables, strict=True)
    }
    for index, (model, source) in enumerate(zip(models, (a, b), strict=False)):
        saved = binary.saved_thresholds(source.saved, sensitivity)
        models[index] = replace(model, options=replace(options, saved_thresholds=saved))
        provenance |= binary.meaning_of_scores(f"Scores of {model.name}", model.predictions)
    if len(models) == 2:
        comparison, agreements = compare_models([(models[0], models[1])], options, labels), list[Agreement]()
    else:
        comparison, agreements = compare_readers(models[0], second, labels, coding)
    left_out = [f"{name}: {each}" for name, found in ((name_a, of_a), (name_b, of_b)) for each in found]
    contrasts, split = comparison.contrasts, comparison.contrasts[0].pair.split
    page = Page(
        kind="Paired comparison" + ("" if split == ALL else f" · {split} split"),
        title=f"{name_a} against {text.listing(dict.fromkeys(each.variant_b for each in contrasts))}",
        synthetic=any(model.predictions.synthetic for model in models),
        verdict=_verdict(contrasts, [*left_out, *comparison.warnings]),
        sections=[
            contrast_section("Differences", contrasts),
            agreement_section(agreements),
            provenance_section(provenance | settings_of(options)),
        ],
    )
    write_report(page, exports.comparison_tables(contrasts) | agreement_tables(agreements), out)
    return page


def _names(a: Source, b: Source, *paths: Path) -> list[str]:
    """They tell the two models apart, yet hold no path."""
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    same_table = paths[0] == paths[1] and a.reference == b.reference
    names = [
        each.variant or (MAIN if same_table else each.reference or stem)
        for each, stem in zip((a, b), stems, strict=True)
    ]
    return names if names[0] != names[1] else ["A", "B"]


def _model(
    name: str, table: Table, variant: str | None, coding: Coding, cut_offs: Sequence[str] = ()
) -> EvaluatedModel:
    if holds_calls(table):
        raise InputError(
            f"{table.path}: these are readers' calls. Give the model first, and the readers second."
        )
    predictions = with_cut_offs(cut_offs, parse_predictions(table, coding=coding))
    if variant is None and MAIN not in predictions.variants:
        raise InputError(
            f"{table.path}: no variant is 'main'. Choose among "
            f"{first_few(predictions.variants)} with --variant-a or --variant-b."
        )
    variant = choose(variant or MAIN, predictions.variants, f"{table.path}: the variant")
    return EvaluatedModel(predictions, EvaluationOptions(), variant, name=name, source=str(table.path))


def _verdict(contrasts: Sequence[Contrast], warnings: list[str]) -> Verdict:
    first, *others = primary(contrasts)
    titles = [f"{first.definition.title}, {name}" for name in (first.variant_a, first.variant_b)]
    figures = list(zip([*titles, "Difference"], contrast_figures(first), strict=True))
    if any(each.difference.method == MOVER for each in contrasts):
        warnings.append(
            f"Where a class has fewer than {FEW_PATIENTS} patients, the AUROCs are compared by a "
            "small-sample method (MOVER), and bootstrap tests are withheld."
        )
    folded = "These figures are cross-validated. " * any(first.pair.folds)
    return Verdict(folded + contrast_summary(contrasts), warnings, [] if others else figures)
