"""The shortcut audit's section, warnings and table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import MAIN
from chordae.evaluation.results import Group
from chordae.report import formatting as text
from chordae.report.blocks import Paragraph, Section, Table
from chordae.tasks.binary.shortcut_audit import FactAudit, audit_shortcuts
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import Audit

TITLE = "Shortcut audit"
NOTABLE_AUROC = 0.6  # in a large cohort almost any fact beats 0.5


def audit(evaluation: Evaluation, acquisition: pd.DataFrame) -> Audit:
    # Matching on what a whole split shares leaves the model's own AUROC, which has an interval already.
    audits = [
        each if each.varies else replace(each, matched=_model_auroc(evaluation, each))
        for each in audit_shortcuts(evaluation.predictions, acquisition, evaluation.options.seed)
    ]
    section = _section(evaluation, audits, list(acquisition.columns))
    return Audit([section], list(_warnings(evaluation, audits)), _tables(audits))


def _model_auroc(evaluation: Evaluation, audit: FactAudit) -> Estimate:
    return evaluation.results[Group(MAIN, audit.split, audit.label)].get("auroc")


def _section(evaluation: Evaluation, audits: Sequence[FactAudit], facts: Sequence[str]) -> Section:
    if not audits:
        reason = (
            "No acquisition fact varies between examinations, or the development "
            "split has too few patients of a class to model one."
        )
        return Section(TITLE, [Paragraph(f"Not audited. {reason}")])
    rows, place = [], None
    for audit in sorted(audits, key=lambda each: evaluation.splits.index(each.split)):
        if place != (place := Group(MAIN, audit.split, audit.label)):
            rows.append([f"{evaluation.split_name(audit.split).capitalize()}, {audit.label}"])
        model = _model_auroc(evaluation, audit)
        figures = (text.estimate(figure, marked=False) for figure in (audit.alone, model, audit.matched))
        rows.append([audit.fact, *figures, f"{audit.matched_n:,} of {audit.n:,}"])
    constant = [fact for fact in facts if all(audit.fact != fact for audit in audits)]
    introduction = (
        "A model can score well by noticing how an examination was recorded. Here the label is predicted "
        "from each acquisition fact alone, by a logistic regression on the development rows (out of fold for "
        "their own figure). The model is then scored only on pairs of a case and a control that share the "
        "fact: if its AUROC falls towards 0.5 there, it leans on the shortcut."
    ) + (f" The same in every examination: {text.listing(constant)}." if constant else "")
    header = ["Fact", "AUROC of the fact alone", "Model’s AUROC", "Model’s AUROC, matched"]
    note = (
        "The fact's and the matched intervals are Newcombe's score intervals. Where the whole split shares "
        "a fact, the matched figure is the model's own. A fact with many values is matched by decile."
    )
    table = Table([*header, "Examinations matched"], rows, "Acquisition facts against the model.", note)
    return Section(TITLE, [Paragraph(introduction), table])


def _warnings(evaluation: Evaluation, audits: Sequence[FactAudit]) -> Iterator[str]:
    """For each label, the fact that most surely predicts it, in whichever split shows that best."""
    for label in dict.fromkeys(audit.label for audit in audits):
        audit = max((each for each in audits if each.label == label), key=lambda each: each.alone.lower)
        if not audit.beats_chance or audit.alone.value < NOTABLE_AUROC:
            continue
        model = _model_auroc(evaluation, audit)
        matched = (
            f"Among matched examinations the model has {text.estimate(audit.matched, marked=False)}."
            if audit.matched_n
            else "No case can be matched to a control, so this cohort cannot tell the two apart."
        )
        yield (
            f"Possible shortcut: acquisition alone ({audit.fact}) predicts {label} with an AUROC of "
            f"{text.number(audit.alone.value)} in the {audit.split} split, against the "
            f"model’s {text.number(model.value)}. {matched}"
        )


def _tables(audits: Sequence[FactAudit]) -> dict[str, pd.DataFrame]:
    rows = [
        (each.split, each.label, each.fact, metric, figure.value, figure.lower, figure.upper, n)
        for each in audits
        for metric, figure, n in (
            ("auroc_of_fact", each.alone, each.n),
            ("auroc_matched", each.matched, each.matched_n),
        )
    ]
    columns = ["split", "label", "fact", "metric", "value", "lower", "upper", "n"]
    return {"shortcuts.csv": pd.DataFrame(rows, columns=columns)} if rows else {}
