"""Labels that arrive after their examinations were scored."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from chordae.cohort.units import RECORDING, Unit, in_units
from chordae.core.errors import InputError, first_few
from chordae.model.saved import SavedModel
from chordae.operations.drift.window import Window
from chordae.operations.external_data import under_model_names
from chordae.report.formatting import count
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae.tasks.drift_observations import TRUTH, named
from chordae.tasks.manifest import typed_labels
from chordae.tasks.observations import Observations

_KEYS = ("patient_id", "exam_id")


def read_labels(source: Path | Table, model: SavedModel, columns: Mapping[str, str]) -> pd.DataFrame:
    """The truth of each output, indexed by whichever of patient_id and exam_id the table has."""
    table, data = under_model_names(read_table(source, known=(*_KEYS, "path")), columns), model.data
    table = in_units(table, data.unit) if table.find("path") else table
    keys = [key for key in _KEYS if table.find(key) and table.text(key).count()]
    if not keys or not any(map(table.find, data.labels)):
        raise InputError(
            f"{table.path}: it needs patient_id or {_case_column(data.unit)}, and one of the model's labels "
            f"({first_few(data.labels, 12) or 'it has none'}), which --label MODEL=COLUMN can map. "
            f"It has {first_few(table.columns, 20)}."
        )
    names = pd.DataFrame({key: _filled(table, key) for key in keys})
    grouped = typed_labels(table, data).groupby([names[key] for key in keys])
    for name, conflicting in (grouped.transform("nunique") > 1).items():
        if conflicting.any():
            table.refuse(conflicting, str(name), f"different values for one {' and '.join(keys)}")
    labels = model.ensemble.method.targets(grouped.first(), data)
    truths = (Observations.of(target).truth(labels) for target in model.targets)
    return named(TRUTH, pd.concat([pd.DataFrame(each, labels.index, dtype=float) for each in truths], axis=1))


def with_labels(window: Window, truth: pd.DataFrame) -> Window:
    """They replace any that came with the scoring. One that could be for two examinations is not used."""
    keys, observed = [str(key) for key in truth.index.names], window.observed
    examinations = window.known.groupby(keys).size().rename("examinations")
    joined = observed[keys].join(truth, on=keys).join(examinations, on=keys)
    given = joined[truth.columns].notna().any(axis=1)
    unclear = given & (joined["examinations"] > 1)
    earlier = observed.reindex(columns=truth.columns)
    labelled = observed.assign(**joined[truth.columns].mask(unclear, axis=0).fillna(earlier))
    warnings = []
    if unclear.any():
        warnings.append(
            f"No label was joined to {count(unclear.sum(), window.unit)}, since it could be that of "
            f"another of the patient’s. Give {_case_column(window.unit)} when scoring, and with the labels."
        )
    if unmatched := (~truth.index.isin(examinations.index)).sum():
        warnings.append(f"{unmatched:,} of the {len(truth):,} labelled {keys[-1]}s were never scored.")
    return window.with_rows(labelled, *warnings)


def _case_column(unit: Unit) -> str:
    return "path" if unit == RECORDING else "exam_id"


def _filled(table: Table, key: str) -> pd.Series:
    table.refuse(table.text(key).isna(), key, "must be filled in")
    return table.text(key)
