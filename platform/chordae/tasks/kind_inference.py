"""Chooses each label's task, by `--label COLUMN[:KIND]` or by the column's values, and checks the choice."""

from collections.abc import Sequence
from typing import Any

from chordae.core.errors import InputError
from chordae.tables.header import normalise_name
from chordae.tables.table import Table
from chordae.tasks.data import Data, declare, implied_kind, require_distinct
from chordae.tasks.labels import FileLabels, Labels, file_label_kinds
from chordae.tasks.task import TASKS


def split_option(table: Table, option: str) -> tuple[str, str | None]:
    """The column and the kind in `COLUMN[:KIND]`. A column's own name may hold a colon."""
    column, _, kind = option.rpartition(":")
    if not column or normalise_name(option) in map(normalise_name, table.columns):
        return option, None
    if kind in (known := [each for each in TASKS if each not in file_label_kinds()]):
        return column, kind
    if table.find(column) and not table.find(option):
        raise InputError(
            f"--label {option}: {kind!r} is no kind of label. The kinds are: {', '.join(known)}."
        )
    return option, None


def declare_labels(section: dict[str, Any], table: Table, labels: Sequence[tuple[str, str | None]]) -> None:
    """Write each label's kind and classes into a `data` section. Only a stated kind replaces its own."""
    for label, stated in labels:
        declared = any(label in section.get(key, {}) for key in ("classes", "tasks"))
        if table.find(label) and (stated or not declared):
            kind = stated or infer_kind(table, label)
            task = Labels.for_kind(kind)
            listed = task.has_classes and section.get("classes", {}).get(label)
            declare(section, label, kind, listed or task.classes_in(table, label))


def infer_kind(table: Table, column: str) -> str:
    """A column that no task recognises is taken as binary, whose parser then names the bad rows."""
    kinds = [kind for kind in TASKS if Labels.for_kind(kind).recognises(table, column)]
    if len(kinds) > 1:
        choices = " or ".join(f"--label {column}:{kind}" for kind in kinds)
        raise InputError(f"{table.path}: say what kind of label {column!r} is, with {choices}.")
    return kinds[0] if kinds else implied_kind()


def check_labels(data: Data) -> None:
    """Raise a ValueError if the `data` section breaks a rule of one of its tasks."""
    for target in data.targets:
        labels, subject = Labels.of(target), f"{target.name!r} has the task {target.kind}"
        if isinstance(labels, FileLabels):
            if target.name in data.tasks:
                raise ValueError(f"{subject}, which reads files and not a column.")
            require_distinct(data.covariates, labels.reserved_columns)
        if labels.has_classes != bool(target.classes):
            raise ValueError(f"{subject}, which {'needs' if labels.has_classes else 'takes no'} classes.")
