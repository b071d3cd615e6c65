"""The options that declare how covariates are coded, for every command that reads them."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from chordae.core.errors import InputError

if TYPE_CHECKING:
    from chordae.tables.coding import Coding

_PANEL = "Covariates"
MissingCodes = Annotated[
    list[str] | None,
    Option(metavar="[COLUMN=]N", help="A number, such as -99, that means unknown.", rich_help_panel=_PANEL),
]
TrueValues = Annotated[
    list[str] | None,
    Option(metavar="[COLUMN=]N", help="A value that only looks like such a code.", rich_help_panel=_PANEL),
]
Kinds = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=KIND", help="Read it as a number, or as a category.", rich_help_panel=_PANEL),
]


def coding_of(missing_codes: MissingCodes, true_values: TrueValues, kinds: Kinds = None) -> "Coding":
    from chordae.core.params import parse_section
    from chordae.tables.coding import Coding

    pairs = [each.rpartition("=") for each in kinds or ()]
    if not all(column for column, _, _ in pairs):
        raise InputError("--kind: expected COLUMN=number or COLUMN=category.")
    declared = {
        "missing_codes": missing_codes or (),
        "true_values": true_values or (),
        "kinds": {column: kind for column, _, kind in pairs},
    }
    return parse_section(Coding, declared, "the options")
