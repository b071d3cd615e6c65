"""Reads probabilities from anyone's predictions table, and what the table says of their model."""

import pandas as pd

from chordae.evaluation.calibration import Risk
from chordae.evaluation.recalibration import OWN_FOLD
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.tables.table import Table
from chordae.tasks.binary.scores import MEANING


def parse_probabilities(table: Table, outputs: list[str]) -> dict[str, pd.Series]:
    """The raw scores as p_<output>, and what the table says about them."""
    columns = {f"p_{output}": _probability(table, f"p_{output}") for output in outputs}
    if any(table.find(f"raw_{output}") for output in outputs):
        # From `chordae predict`, where p_ is calibrated. Shifts and thresholds belong on the raw scale.
        columns |= {f"risk_{output}": columns[f"p_{output}"] for output in outputs}
        columns |= {f"p_{output}": _probability(table, f"raw_{output}") for output in outputs}
    for noise in (f"noise_{output}" for output in outputs if table.find(f"noise_{output}")):
        columns[noise] = table.numbers(noise)
        table.refuse(columns[noise] < 0, noise, "a standard deviation cannot be negative")
    if table.find(TARGET_SENSITIVITY):
        columns[TARGET_SENSITIVITY] = constant_probability(table, TARGET_SENSITIVITY)
        table.refuse(columns[TARGET_SENSITIVITY] == 0, TARGET_SENSITIVITY, "must be above 0")
    if table.find(MEANING):
        columns[MEANING] = table.text(MEANING)
    return columns


def parse_risks(table: Table, outputs: list[str]) -> dict[str, pd.Series]:
    """What each fold's own calibrator gave, for every output or for none."""
    names = [f"risk_{output}" for output in outputs]
    return {name: _probability(table, name) for name in names} if any(map(table.find, names)) else {}


def fold_risks(rows: pd.DataFrame, output: str) -> dict[str, Risk]:
    """By calibration, for cross-validated rows. Empty if they state none."""
    risks = rows.get(f"risk_{output}")
    return (
        {} if risks is None or risks.isna().any() else {OWN_FOLD: Risk.of_probability(risks.to_numpy(float))}
    )


def _probability(table: Table, column: str) -> pd.Series:
    values = table.numbers(column)
    table.refuse(values.isna(), column, "the probability is missing")
    table.refuse(~values.between(0, 1), column, "outside 0 to 1; give probabilities, not logits or per cent")
    return values


def constant_probability(table: Table, column: str) -> pd.Series:
    values = _probability(table, column)
    table.refuse(values != values.iloc[0], column, "differs between rows")
    return values


def stated_threshold(rows: pd.DataFrame, label: str) -> float | None:
    column = f"threshold_{label}"
    return float(rows[column].iloc[0]) if column in rows else None
