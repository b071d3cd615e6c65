"""What the report says of cross-validated predictions."""

import math
from collections.abc import Iterator

from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.evaluation.subgroups import natural_order
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.tasks.evaluation import Evaluation

TITLE = "Cross-validation"
_METHOD = (
    "The held-out rows name several folds, so they are read as cross-validated: each was scored by a model "
    "that did not learn from its fold. The figures estimate how a model that is trained in the same way on "
    "all of these patients would do on new ones. They lean to the pessimistic side, since each fold’s model "
    "learnt from fewer. The folds’ models share training patients, so intervals and paired tests are widened."
)
_WITHIN = (
    "Figures that rank or correlate compare scores only within a fold, so they do not suffer from the folds’ "
    "different scales."
)


def summary(evaluation: Evaluation) -> str:
    """The verdict's first sentence."""
    if not (folds := evaluation.model.folds):
        return ""
    patients, count = text.count(int(folds.sizes.sum()), "patient"), text.count(len(folds.names), "fold")
    return f"These figures are cross-validated: each of {patients} is tested once, in {count}."


def warnings(evaluation: Evaluation) -> Iterator[str]:
    if not (folds := evaluation.model.folds) or not _ranks(evaluation):
        return
    if folds.leaves_one_out:
        yield (
            "Most folds have one patient, so the scores of different folds’ models are ranked together. That "
            "lowers figures which rank or correlate, and can put a useless model far below chance. "
            "Five or ten folds avoid it."
        )
    partial = [
        f"{min(used):,} of {result.n:,} for {group.label}"
        for group, result in evaluation.leading.items()
        if (
            used := [
                each.rows
                for (_, name), each in result.estimates.items()
                if each.rows and result.metrics[name].within_folds
            ]
        )
    ]
    if partial:
        yield (
            "A fold with one patient, or with one value of a label, shows no ranking. Figures that rank or "
            f"correlate rest on the other folds’ rows: {text.listing(partial)}."
        )


def section(evaluation: Evaluation) -> Section:
    if not (folds := evaluation.model.folds):
        return Section(TITLE, [])
    within = _ranks(evaluation) and not folds.leaves_one_out
    blocks: list[Block] = [Paragraph(f"{_METHOD} {_WITHIN}" if within else _METHOD)]
    results = {group.label: result for group, result in evaluation.leading.items() if len(result.folds)}
    values = [result.folds.set_index("fold")["value"] for result in results.values()]
    if names := sorted({name for each in values for name in each.index}, key=natural_order):
        sizes = dict(zip(folds.names, folds.sizes.tolist(), strict=True))
        header = [
            "Fold",
            "Patients",
            *(f"{result.headline.title}, {label}" for label, result in results.items()),
        ]
        rows = [
            [name, text.count(sizes[name]), *(text.number(each.get(name, math.nan)) for each in values)]
            for name in names
        ]
        if len(header) > len(names) + 1:  # the longer side runs down the page
            header, *rows = map(list, zip(header, *rows, strict=True))
        note = "Small folds differ widely by chance alone."
        note += f" Folds of fewer than {FEWEST_PATIENTS} patients are not shown." * (len(names) < len(sizes))
        blocks.append(Table(header, rows, "Each fold on its own.", note))
    return Section(TITLE, blocks)


def _ranks(evaluation: Evaluation) -> bool:
    return any(
        each.within_folds for result in evaluation.leading.values() for each in result.metrics.values()
    )
