"""Refuses identifiers that were rounded as if they were numbers, which makes one patient of several."""

from chordae.tables.table import Table

KEYS = ("patient_id", "exam_id")

_SCIENTIFIC = r"\d(?:[.,]\d+)?[eE]\+\d+"
_ROUND = r"\d(?:\.\d)?e\+0\d"  # R writes 100000 as 1e+05, and loses nothing
# Saved again in full, with zeros after the 6 digits that Excel showed, or the 15 that it kept.
_PADDED = r"[1-9]\d{5}0{6,}|[1-9]\d{14}0{3,}"
_CAUSE = (
    "this identifier was rounded like a number, and its last digits are lost. Take the column from its "
    "source again, and keep it as text"
)


def refuse_rounded(table: Table, column: str) -> None:
    text = table.text(column)
    if not text.str.fullmatch(f"{_SCIENTIFIC}|{_PADDED}").any():
        return
    table.refuse(text.str.fullmatch(_SCIENTIFIC) & ~text.str.fullmatch(_ROUND), column, _CAUSE)
    if (padded := text.str.fullmatch(_PADDED)).equals(text.str.fullmatch(r"\d{12,}")):
        table.refuse(padded, column, _CAUSE)
