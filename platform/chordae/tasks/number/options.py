"""Cut-offs as the user types them, for a table of predictions or for a study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from chordae.core.errors import InputError, first_few
from chordae.tables.header import normalise_name
from chordae.tasks.number.cut_offs import CutOff
from chordae.tasks.scores import Scores
from chordae.tasks.task import Target

if TYPE_CHECKING:
    from chordae.tasks.predictions import Predictions


def cut_offs_of(given: Sequence[str], targets: Sequence[Target], source: str) -> list[CutOff]:
    """Each with its label as `targets` spell it. `source` is the option or the parameter, for errors."""
    by_name = {normalise_name(target.name): target for target in targets}
    numbers = [target.name for target in targets if target.kind == "number"]
    found = []
    for text in given:
        try:
            cut_off = CutOff.parse(text)
        except ValueError as error:
            raise InputError(f"{source} {text!r}: {error}.") from None
        if not (target := by_name.get(normalise_name(cut_off.label))) or target.name not in numbers:
            raise InputError(
                f"{source} {text!r}: {cut_off.label!r} is not among the labels that are numbers: "
                f"{first_few(numbers) or 'there is none'}."
            )
        if normalise_name(cut_off.name) in by_name:
            raise InputError(f"{source} {text!r}: there is a label called {cut_off.name!r} already.")
        found.append(replace(cut_off, label=target.name))
    return found


def declare_cut_offs(section: dict[str, Any], given: Sequence[str], targets: Sequence[Target]) -> list[str]:
    """Write them into a `decision` section, in place of a preset's. Says, in lines, which it then has."""
    names = [each.name for each in cut_offs_of(given or section.get("cut_offs", ()), targets, "--cut-off")]
    section.update({"cut_offs": list(given)} if given else {})
    return [f"Cut-offs, each evaluated as a binary label: {', '.join(names)}."] if names else []


def with_cut_offs(given: Sequence[str], table: "Predictions") -> "Predictions":
    """With the calls at each, beside any that the table has."""
    calls = {}
    for cut_off in cut_offs_of(given, table.targets, "--cut-off"):
        (estimate,) = Scores.of(table.target(cut_off.label)).score_columns
        calls[cut_off.call_column] = table.frame.get(
            cut_off.call_column, cut_off.holds(table.frame[estimate])
        )
    return replace(table, frame=table.frame.assign(**calls))
