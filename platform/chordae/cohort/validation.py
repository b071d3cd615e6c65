"""Runs checks in Great Expectations. Data Docs get counts, and only the user's terminal gets the rows."""

from dataclasses import dataclass
from pathlib import Path

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.datasource.fluent.interfaces import Batch
from great_expectations.expectations import Expectation

from chordae.cohort.data_docs import write_data_docs
from chordae.core.errors import InputError, first_few

# By default a result lists the failing values, which may be patients' identifiers.
_COUNTS_ONLY = {"result_format": "SUMMARY", "partial_unexpected_count": 0}


@dataclass(frozen=True)
class DataCheck:
    expectation: Expectation
    rule: str  # what should hold, for Data Docs
    fault: str  # what is wrong and how to fix it, for the user
    shown: tuple[str, ...] = ()  # the columns that identify a failing row; none for a whole-table check
    derived: pd.Series | None = None  # the expectation's column, where the table does not have it
    advisory: bool = False  # a failure is worth knowing, and is no reason to stop
    causes: pd.Series | None = None  # what is wrong in each row, shown after its columns


@dataclass(frozen=True)
class Suite:
    name: str
    source: str
    rows: pd.DataFrame
    checks: list[DataCheck]


def enforce(suite: Suite, data_docs: Path | None = None) -> list[str]:
    """Raise an InputError that lists every failed check, or else return the faults of the advisory ones.

    Data Docs are written in either case.
    """
    derived = {
        check.expectation.configuration.kwargs["column"]: check.derived.to_numpy()
        for check in suite.checks
        if check.derived is not None
    }
    plain = dict.fromkeys(suite.rows.select_dtypes("category"), "str")
    batch_parameters = {"dataframe": suite.rows.astype(plain).reset_index(drop=True).assign(**derived)}
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("chordae").add_dataframe_asset(suite.name)
    table = asset.add_batch_definition_whole_dataframe("all rows")
    described = [check.expectation.copy(update={"description": check.rule}) for check in suite.checks]
    expectations = context.suites.add(gx.ExpectationSuite(suite.name, described))
    definition = gx.ValidationDefinition(name=suite.name, data=table, suite=expectations)
    outcome = context.validation_definitions.add(definition).run(
        batch_parameters=batch_parameters, result_format=_COUNTS_ONLY
    )
    if data_docs:
        write_data_docs(context, data_docs)
    rules = {result.expectation.description for result in outcome.results if not result.success}
    failed = [check for check in suite.checks if check.rule in rules]
    if fatal := [check for check in failed if not check.advisory]:
        batch = table.get_batch(batch_parameters)
        raise InputError("\n".join(_describe(suite, check, batch) for check in fatal))
    return [f"{check.fault}." for check in failed]


def _describe(suite: Suite, check: DataCheck, batch: Batch) -> str:
    if not check.shown:
        return f"{suite.source}: {check.fault}."
    positions = batch.validate(check.expectation, result_format="COMPLETE").result["unexpected_index_list"]
    shown = suite.rows[list(check.shown)]
    failing = (shown if check.causes is None else shown.assign(_cause=check.causes.array)).iloc[positions]
    # The first row of each distinct set of values shows both sides of a conflict in few words.
    places = (
        f"row {row} ({', '.join(map(_text, values))})"
        for row, *values in failing[~failing.duplicated() | (list(failing) == ["path"])].itertuples()
    )
    return f"{suite.source}, {first_few(dict.fromkeys(places))}: {check.fault}."


def _text(value: object) -> str:
    return "empty" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)
