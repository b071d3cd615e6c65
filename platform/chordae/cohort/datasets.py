"""A data set as a manifest, with whatever its adapter learnt on the way there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from chordae.cohort.flow import FlowStep
from chordae.cohort.manifest import read_manifest
from chordae.cohort.units import Unit, in_units
from chordae.core.errors import InputError
from chordae.core.parts import Part
from chordae.tables.table import Table

if TYPE_CHECKING:
    from chordae.cohort.validation import Suite

MANIFEST = "manifest"


@dataclass(frozen=True)
class Relabelling:
    """A sensitivity analysis that needs no new score: another truth for a label, or fewer examinations."""

    kind: str  # such as "Complete cases"
    name: str
    label: str
    truth: pd.Series  # 0 or 1 by exam_id, and NaN for an examination that is left out


@dataclass(frozen=True)
class Dataset:
    table: Table
    flow: Sequence[FlowStep] = ()  # from the source's first row to the table's last
    notes: Sequence[str] = ()  # aggregates, for the report
    # The adapter's own expectations. A function spares `init` the import of Great Expectations.
    suite: "Suite | Callable[[], Suite] | None" = None
    relabellings: Sequence[Relabelling] = ()


class Adapters(Protocol):
    """The fields of a `Pipeline` that turn its data sets into manifests."""

    @property
    def datasets(self) -> Mapping[str, Part[Any]]: ...
    @property
    def definitions(self) -> Mapping[str, Path]: ...
    @property
    def complete(self) -> Part[Any] | None: ...


class DataParams(Protocol):
    """The fields of a study's `data` section that complete a manifest."""

    @property
    def missing_codes(self) -> Sequence[float | str]: ...
    @property
    def unit(self) -> Unit: ...


def check_dataset_name(pipeline: Adapters, name: str) -> None:
    if name not in (known := [MANIFEST, *pipeline.datasets]):
        raise InputError(f"this pipeline has no data set {name!r}. It reads: {', '.join(known)}.")


def read_dataset(
    pipeline: Adapters, name: str, source: Path | Table, definitions: Path | None = None
) -> Dataset:
    """`definitions` replaces the file of rules that an adapter ships, where it has one."""
    check_dataset_name(pipeline, name)
    if definitions and name not in pipeline.definitions:
        raise InputError(f"{definitions}: the data set {name!r} takes no file of definitions.")
    if name == MANIFEST:
        return Dataset(read_manifest(source))
    if isinstance(source, Table):
        raise InputError(
            f"the data set {name!r} is read from its folder. A DataFrame can only be a manifest."
        )
    rules = [definitions or pipeline.definitions[name]] if name in pipeline.definitions else []
    found = pipeline.datasets[name].load()(source, *rules)
    return found if isinstance(found, Dataset) else Dataset(found)


def complete_manifest(
    pipeline: Adapters, table: Table, folder: Path, data: DataParams, covariates: Sequence[str]
) -> Table:
    """In the study's units, with whatever the pipeline adds, such as the covariates that the files state."""
    table = in_units(table, data.unit)
    return (
        pipeline.complete.load()(table, folder, covariates, data.missing_codes)
        if pipeline.complete
        else table
    )


def check_dataset(dataset: Dataset, data_docs: Path | None) -> Dataset:
    """Enforce the adapter's expectations. The advisory ones that fail become notes."""
    if dataset.suite is None:
        return dataset
    from chordae.cohort.validation import enforce  # Great Expectations is slow to import

    suite = dataset.suite() if callable(dataset.suite) else dataset.suite
    return replace(dataset, notes=[*dataset.notes, *enforce(suite, data_docs)])
