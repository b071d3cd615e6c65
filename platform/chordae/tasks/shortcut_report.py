"""The shortcut audit's section, warnings and table."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from chordae.evaluation.concordance import MOST_LEVELS
from chordae.report import formatting as text
from chordae.report.blocks import Paragraph, Section, Table
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import Audit
from chordae.tasks.shortcut_audit import AUROC, CONCORDANCE, FactAudit, audit_shortcuts

TITLE = "Shortcut audit"
NOTABLE = 0.6  # in a large cohort almost any fact beats 0.5
_NAMES = {AUROC: "AUROC", CONCORDANCE: "concordance"}
_METHODS = {
    AUROC: "The AUROC of a fact is that of a logistic regression, and has Newcombe's score interval, as the "
    "matched one does.",
    CONCORDANCE: "For a number or a grade, the figure is Harrell's concordance: of the pairs that differ in "
    "the label, the share that is ordered rightly. It has Wilson's interval, and a fact's is that of a ridge "
    f"regression. A label with over {MOST_LEVELS} values is first cut into that many bands.",
}


def shortcut_report(evaluation: Evaluation, acquisition: pd.DataFrame) -> Audit:
    """Whether the way of recording would give a study's figures. `acquisition` is indexed by exam_id."""
    if (audits := audit_shortcuts(evaluation, acquisition)) is None:
        return Audit()
    section = _section(evaluation, audits, list(acquisition.columns))
    return Audit([section], list(_warnings(audits, evaluation.predictions.row_name)), _tables(audits))


def _section(evaluation: Evaluation, audits: Sequence[FactAudit], facts: Sequence[str]) -> Section:
    row = evaluation.predictions.row_name
    if not audits:
        reason = (
            f"No acquisition fact varies between {row}s, or there are too few patients, or too few of "
            "a class, to model one."
        )
        return Section(TITLE, [Paragraph(f"Not audited. {reason}")])
    rows, place = [], None
    for audit in sorted(audits, key=lambda each: evaluation.splits.index(each.split)):
        if place != (place := (audit.split, audit.label)):
            rows.append([f"{evaluation.split_name(audit.split).capitalize()}, {audit.label}"])
        figures = (text.estimate(each, marked=False) for each in (audit.alone, audit.model, audit.matched))
        rows.append([audit.fact, *figures, f"{audit.matched_n:,} of {audit.n:,}"])
    constant = [fact for fact in facts if all(audit.fact != fact for audit in audits)]
    metrics = sorted({audit.metric for audit in audits})
    name = " or ".join(_NAMES[metric] for metric in metrics)
    introduction = (
        "A model can score well by noticing how the recordings were made. Here the label is predicted "
        "from each acquisition fact alone, by a regression that never saw the patients whom it scores. The "
        "model is then scored only on pairs that share the fact and differ in the label: if its "
        f"{name} falls towards 0.5 there, it leans on the shortcut."
    ) + (f" The same in every {row}: {text.listing(constant)}." if constant else "")
    header = ["Fact", f"{name[0].upper()}{name[1:]} of the fact alone", f"Model’s {name}"]
    header.append(f"Model’s {name}, matched")
    note = " ".join(_METHODS[metric] for metric in metrics) + (
        " Where the whole split shares a fact, the matched figure is the model's own. A fact with many "
        "values is matched by decile."
    )
    note += " Only pairs within a fold count." * evaluation.predictions.is_cross_validated
    table = Table(
        [*header, f"{row.capitalize()}s matched"], rows, "Acquisition facts against the model.", note
    )
    return Section(TITLE, [Paragraph(introduction), table])


def _warnings(audits: Sequence[FactAudit], row: str) -> Iterator[str]:
    """For each label, the fact that most surely predicts it, in whichever split shows that best."""
    for label in dict.fromkeys(audit.label for audit in audits):
        audit = max(
            (each for each in audits if each.label == label), key=lambda each: np.nan_to_num(each.alone.lower)
        )
        if not audit.beats_chance or audit.alone.value < NOTABLE:
            continue
        matched = (
            f"Among matched {row}s the model has {text.estimate(audit.matched, marked=False)}."
            if audit.matched_n
            else "No pair that differs in the label shares it, so this cohort cannot tell the two apart."
        )
        figure = "an AUROC" if audit.metric == AUROC else "a concordance"
        yield (
            f"Possible shortcut: acquisition alone ({audit.fact}) predicts {label} with {figure} of "
            f"{text.number(audit.alone.value)} in the {audit.split} split, against the "
            f"model’s {text.number(audit.model.value)}. {matched}"
        )


def _tables(audits: Sequence[FactAudit]) -> dict[str, pd.DataFrame]:
    rows = [
        (each.split, each.label, each.fact, metric, figure.value, figure.lower, figure.upper, n)
        for each in audits
        for metric, figure, n in (
            (f"{each.metric}_of_fact", each.alone, each.n),
            (f"{each.metric}_matched", each.matched, each.matched_n),
        )
    ]
    columns = ["split", "label", "fact", "metric", "value", "lower", "upper", "n"]
    return {"shortcuts.csv": pd.DataFrame(rows, columns=columns)} if rows else {}
