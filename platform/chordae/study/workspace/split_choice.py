"""Whether a new study holds out some patients, or cross-validates over all of them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from chordae.cohort.split_params import CROSS_VALIDATION, Split
from chordae.core.errors import InputError
from chordae.core.params import parse_section
from chordae.tables.table import Table
from chordae.tasks.data import Data
from chordae.tasks.labels import Labels
from chordae.tasks.manifest import typed_labels

HELD_OUT = "held-out"
FEWEST_IN_CLASS, FEWEST_IN_ALL = 30, 60  # test patients, for an interval that says something


def choose_split(section: Any, data: Data, table: Table, asked: str | None) -> list[str]:
    """Writes the choice into the `split` section. Says why, in lines, if nobody asked for it."""
    split = parse_section(Split, section, "split")
    is_stated = bool(table.find("split") and table.stated("split").notna().any())
    if asked == CROSS_VALIDATION and is_stated:
        raise InputError(f"{table.path}: the data state their own split, so leave out --split {asked}.")
    is_open = not (asked or is_stated) and split.by == "patient"
    too_few = next(_too_few_held_out(data, table, split.test_share), None) if is_open else None
    if asked == CROSS_VALIDATION or too_few:
        section["by"] = CROSS_VALIDATION
        section.pop("test_share", None)
        section.yaml_add_eol_comment("or patient, time or site, to hold some patients out", "by")
    elif asked and split.cross_validates:
        section["by"] = "patient"
    if not too_few:
        return []
    return [
        f"Split: cross-validation, which tests every patient once, since a held-out split would have "
        f"{too_few}. It trains once more for each fold. To hold patients out all the same, use --split "
        f"{HELD_OUT}, or set split.by to patient before the first run."
    ]


def _too_few_held_out(data: Data, table: Table, share: float) -> Iterator[str]:
    with suppress(InputError):  # `validate` will name each bad cell
        patients, labels = table.text("patient_id"), typed_labels(table, data)
        for target in data.targets:
            groups: dict[str, pd.Series] = {
                f" whose {target.name} is {name}": patients[(labels[target.name] == value).to_numpy(bool)]
                for value, name in Labels.of(target).classes.items()
            }
            fewest = FEWEST_IN_CLASS if groups else FEWEST_IN_ALL
            labelled = patients[labels[target.name].notna().to_numpy()] if target.name in labels else patients
            # A grade may be listed that nobody has, and no split could mend that.
            sizes = [(each.nunique(), who) for who, each in (groups or {"": labelled}).items() if len(each)]
            size, who = min(sizes, default=(0, ""))
            if (held_out := round(share * size)) < fewest:
                yield f"{held_out} patient{'s' * (held_out != 1)}{who} (under {fewest})"
