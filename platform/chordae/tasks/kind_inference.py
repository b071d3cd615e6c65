"""Chooses each label's task, by `--label COLUMN[:KIND]` or by the column's values, and checks the choice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from chordae.core.errors import InputError, first_few
from chordae.tables.header import normalise_name
from chordae.tables.numbers import is_number
from chordae.tables.table import Table, binary_value
from chordae.tasks.data import Data, declare, implied_kind, require_distinct
from chordae.tasks.grades.labels import without_codes
from chordae.tasks.grades.order import grade_key, natural_order, read_orders
from chordae.tasks.labels import FileLabels, Labels, file_label_kinds, is_mostly
from chordae.tasks.task import TASKS, Target

GRADES = "grades"
_KINDS_OF_NUMBERS = {GRADES: "ordered grades", "classes": "codes without an order", "number": "an amount"}


class Choice(NamedTuple):
    """What the user has said of a label."""

    column: str
    kind: str | None = None
    grades: tuple[str, ...] = ()


def label_choices(table: Table, labels: Sequence[str], grades: Sequence[str] = ()) -> dict[str, Choice]:
    """By column, from each `--label COLUMN[:KIND]` and `--grades COLUMN=A,B,C`. Either names a label."""
    kinds = {
        str(table.text(name).name): kind for name, kind in (_split_option(table, each) for each in labels)
    }
    choices = {column: Choice(column, kind) for column, kind in kinds.items()}
    for name, order in read_orders(grades).items():
        if kinds.get(column := str(table.text(name).name)) not in (None, GRADES):
            raise InputError(f"--grades orders {column!r}, but --label gives it the kind {kinds[column]}.")
        choices[column] = Choice(column, GRADES, order)
    return choices


def _split_option(table: Table, option: str) -> tuple[str, str | None]:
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


def declare_labels(section: dict[str, Any], table: Table, choices: Iterable[Choice]) -> None:
    """Write each label's kind and classes into a `data` section. Only a stated kind replaces its own."""
    for label, stated, grades in choices:
        declared = any(label in section.get(key, {}) for key in ("classes", "tasks"))
        if table.find(label) and (stated or not declared):
            known = without_codes(table, label, section.get("missing_codes", ()))
            kind = stated or infer_kind(known, label)
            task = Labels.for_kind(kind)
            listed = list(grades) or (task.has_classes and section.get("classes", {}).get(label))
            declare(section, label, kind, listed or task.classes_in(known, label))
            if grades:
                task(Target(label, kind, grades)).parse(known)


def infer_kind(table: Table, column: str) -> str:
    """A column of words that no task recognises is taken as binary, whose parser then names the bad rows."""
    kinds = [kind for kind in TASKS if Labels.for_kind(kind).recognises(table, column)]
    if len(kinds := [kind for kind in kinds if kind != "classes"] or kinds) > 1:  # any few names are classes
        choices = " or ".join(f"--label {column}:{kind}" for kind in kinds)
        raise InputError(f"{table.path}: say what kind of label {column!r} is, with {choices}.")
    if not kinds:
        _refuse_few_numbers(table, column)
    return kinds[0] if kinds else implied_kind()


def _refuse_few_numbers(table: Table, column: str) -> None:
    text = table.stated(column).dropna()
    numeric, binary = is_number(text), text.map(binary_value).notna()
    if not is_mostly(text, numeric) or binary[numeric].all():
        return
    choices = "; ".join(f"--label {column}:{kind} for {use}" for kind, use in _KINDS_OF_NUMBERS.items())
    if is_mostly(text, binary):
        table.refuse(~binary, column, f"not a binary value. Correct it, or say the label's kind: {choices}")
    values = natural_order(text[numeric].map(grade_key).unique()) or text[numeric].unique().tolist()
    raise InputError(
        f"{table.path}: {column!r} holds a few numbers ({first_few(values, 10)}), which could be of several "
        f"kinds. Say which: {choices}."
    )


def describe_label(data: Mapping[str, Any], label: str) -> str:
    """Its kind as a `data` section has it, in words."""
    classes = list(map(str, data.get("classes", {}).get(label, ())))
    kind = data.get("tasks", {}).get(label, implied_kind(classes))
    listed = (" < " if kind == GRADES else ", ").join(classes)
    return f"{label} ({kind}: {listed})" if classes else f"{label} ({kind})"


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
