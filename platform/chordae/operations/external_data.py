"""Adapts a saved model and another cohort's table to each other, for `transport` and `drift`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from chordae.core.errors import InputError
from chordae.model.saved import SavedModel
from chordae.study.workspace.presets import dataset_changes
from chordae.tables.table import Table
from chordae.tasks.predictions import choose


def under_model_names(table: Table, columns: Mapping[str, str]) -> Table:
    return replace(
        table, frame=table.frame.assign(**{label: table.text(column) for label, column in columns.items()})
    )


def with_dataset_settings(model: SavedModel, dataset: str, max_unreadable: float | None) -> SavedModel:
    data = dataset_changes(model.pipeline, dataset).get("data", {})
    limit = data.get("max_unreadable", model.data.max_unreadable)
    settings = {
        "missing_codes": (*model.data.missing_codes, *data.get("missing_codes", ())),
        "max_unreadable": limit if max_unreadable is None else max_unreadable,
    }
    return replace(model, data=model.data.model_copy(update=settings))


def label_columns(model: SavedModel, given: Sequence[str]) -> dict[str, str]:
    if given and not model.data.labels:
        raise InputError("this model has no label to map to a column: leave out --label.")
    columns = {}
    for each in given:
        label, equals, column = each.partition("=")
        label = choose(label.strip(), model.data.labels, f"--label {each}: the model's label")
        if label in columns or not (equals and column.strip()):
            raise InputError(f"--label {each}: expected MODEL=COLUMN, once for each label.")
        columns[label] = column.strip()
    return columns
