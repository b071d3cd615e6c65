"""The section on what each outer fold of a cross-validation chose for itself."""

from collections.abc import Mapping

from chordae.report.blocks import Section, Table
from chordae.training.search.space import Settings


def choices_section(choices: Mapping[int | None, Settings]) -> Section:
    """`choices` are by outer fold, with the registered model's under None."""
    title, keys = "Settings chosen in each fold", list(choices[None])
    if len(choices) == 1 or not keys:
        return Section(title, [])
    rows = [
        ["Registered model" if fold is None else f"Outer fold {fold}", *(_shown(chosen[key]) for key in keys)]
        for fold, chosen in sorted(choices.items(), key=lambda item: item[0] is None)
    ]
    note = (
        "Each outer fold chose without its own patients. Where the folds disagree, the cohort cannot tell "
        "those settings apart. The figures of this report are of the whole procedure, search included."
    )
    return Section(title, [Table(["", *keys], rows, "The best trial of each search.", note)])


def _shown(value: object) -> str:
    return f"{value:.2g}" if isinstance(value, float) else str(value)
