"""The reports for anyone's predictions, outside a study."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from chordae.core.hashing import file_hash
from chordae.evaluation.comparison import Contrast
from chordae.evaluation.difference import MOVER
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.names import ALL
from chordae.report import exports
from chordae.report import formatting as text
from chordae.report.cohort import cohort_section
from chordae.report.contrasts import contrast_section, contrast_summary, primary
from chordae.report.model_card import model_card, provenance_section
from chordae.report.names import metric_name
from chordae.report.output import write_report
from chordae.report.page import Page, Verdict
from chordae.report.performance import performance_sections
from chordae.report.verdict import verdict
from chordae.tasks.comparison import Pairing
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions


def write_evaluation_report(
    predictions: Predictions, plan: EvaluationOptions, source: Path, out: Path, warnings: Sequence[str] = ()
) -> Page:
    evaluation = evaluate(predictions, plan)
    headline = verdict(evaluation, warnings)
    sections = [
        cohort_section(evaluation, plan.by),
        *performance_sections(evaluation),
        provenance_section({"Predictions, SHA-256": file_hash(source)} | settings_of(plan)),
        model_card(evaluation, {}, headline.summary),
    ]
    title = _title(list(predictions.labels))
    page = Page(
        kind="Evaluation", title=title, synthetic=predictions.synthetic, verdict=headline, sections=sections
    )
    write_report(page, exports.metric_tables(evaluation), out)
    return page


def write_comparison_report(
    pairing: Pairing,
    contrasts: list[Contrast],
    plan: EvaluationOptions,
    sources: Sequence[Path],
    synthetic: bool,
    out: Path,
) -> Page:
    first, *others = primary(contrasts)
    name = metric_name(first.metric)
    figures = [
        (f"{name}, {first.variant_a}", text.number(first.a)),
        (f"{name}, {first.variant_b}", text.number(first.b)),
        ("Difference", text.estimate(first.difference, signed=True, marked=False)),
    ]
    warnings = list(pairing.warnings)
    if any(each.difference.method == MOVER for each in contrasts):
        warnings.append(
            f"Where a class has fewer than {FEW_PATIENTS} patients, the "
            "AUROCs are compared by a small-sample "
            "method (MOVER), and bootstrap tests are withheld."
        )
    digests = {
        f"Table {side}, SHA-256": file_hash(source) for side, source in zip("AB", sources, strict=True)
    }
    opponents = text.listing(dict.fromkeys(each.variant_b for each in contrasts))
    page = Page(
        kind="Paired comparison" + ("" if first.split == ALL else f" · {first.split} split"),
        title=f"{first.variant_a} against {opponents}",
        synthetic=synthetic,
        verdict=Verdict(contrast_summary(contrasts), warnings, [] if others else figures),
        sections=[
            contrast_section("Differences", pairing.pairs, contrasts),
            provenance_section(digests | settings_of(plan)),
        ],
    )
    write_report(page, exports.comparison_tables(contrasts), out)
    return page


def _title(labels: Sequence[str]) -> str:
    return f"Predictions of {text.listing(labels) if len(labels) < 4 else text.count(len(labels), 'label')}"


def settings_of(plan: EvaluationOptions) -> dict[str, str]:
    return {"Resamples": text.count(plan.bootstrap), "Seed": str(plan.seed), "chordae": version("chordae")}
