"""Reads probabilities from anyone's predictions table, and what the table says of their model."""

import numpy as np
import pandas as pd
from scipy.special import logit

from chordae.core.errors import InputError
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.tables.table import Table
from chordae.tasks.binary.operating_point import Calibrator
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


def stated_calibrator(rows: pd.DataFrame, label: str, source: str) -> Calibrator:
    """The line that joins the log odds of a table's raw scores and of its risks."""
    pairs = rows[[f"p_{label}", f"risk_{label}"]]
    raw, risk = logit(pairs[((pairs > 1e-9) & (pairs < 1 - 1e-9)).all(axis=1)].to_numpy()).T
    slope, intercept = np.polyfit(raw, risk, 1) if len(np.unique(raw)) > 1 else (np.nan, np.nan)
    calibrator = Calibrator(float(intercept), float(slope))
    if not np.allclose(calibrator.risk(pairs[f"p_{label}"]), pairs[f"risk_{label}"], atol=1e-3):
        raise InputError(
            f"{source}: p_{label} is not one model's calibration of raw_{label}. "
            f"Remove raw_{label} to evaluate p_{label} as it is."
        )
    return calibrator
