"""The section and the table on how well a model, readers and the truth agree."""

from collections.abc import Sequence

import pandas as pd

from chordae.evaluation.rater_agreement import DIFFERENCE, Agreement
from chordae.report import formatting as text
from chordae.report.blocks import Section, Table

_TITLE = "Agreement with readers"
_NOTE = (
    "The last three rows are means over the pairs of readers, on the rows that both of a pair called. A "
    "difference near 0 means that the model agrees with a reader as well as another reader does. A reader "
    "who helped to set the truth agrees with it more than they otherwise would."
)


def agreement_section(agreements: Sequence[Agreement]) -> Section:
    if not agreements:
        return Section(_TITLE, [])
    first, is_paired = agreements[0], agreements[-1].rater_a == DIFFERENCE
    rows = [
        [_raters(each), text.count(each.n), text.estimate(each.estimate, signed=each.rater_a == DIFFERENCE)]
        for each in agreements
    ]
    note = f"{_NOTE * is_paired} {text.footnote((_raters(each), each.estimate) for each in agreements)}"
    caption = f"Agreement on {first.label}, with 95% intervals by patient."
    return Section(_TITLE, [Table(["", "n", first.title], rows, caption, note.strip())])


def agreement_tables(agreements: Sequence[Agreement]) -> dict[str, pd.DataFrame]:
    columns = ["label", "metric", "rater_a", "rater_b", "value", "lower", "upper", "n", "method", "note"]
    rows = pd.DataFrame((vars(each) | vars(each.estimate) for each in agreements), columns=columns)
    return {"agreement.csv": rows} if agreements else {}


def _raters(agreement: Agreement) -> str:
    phrase = f"{agreement.rater_a} with {agreement.rater_b}"
    return "Difference" if agreement.rater_a == DIFFERENCE else phrase[0].upper() + phrase[1:]
