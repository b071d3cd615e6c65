"""The targets of a table whose columns a method derives from the study's labels."""

from collections.abc import Callable, Sequence

import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.frames import cells
from chordae.tasks.data import Data, implied_kind
from chordae.tasks.labels import FileLabels, Labels
from chordae.tasks.task import Target


def targets_in(truth: pd.DataFrame) -> list[Target]:
    """A categorical column has its categories as classes, and any other is taken for 0 and 1."""
    classes = {str(name): _categories(column) for name, column in truth.items()}
    return [Target(name, implied_kind(names), names) for name, names in classes.items()]


def derived_targets(derive: Callable[[pd.DataFrame, Data], pd.DataFrame], data: Data) -> tuple[Target, ...]:
    """A column that keeps a label's name and classes keeps its task."""
    declared = {(each.name, each.classes): each for each in data.targets}
    unknown = pd.DataFrame({each.name: Labels.of(each).unknown(pd.RangeIndex(1)) for each in data.targets})
    found = targets_in(derive(unknown, data))
    return tuple(declared.get((each.name, each.classes), each) for each in found) or data.targets


def require_matching(targets: Sequence[Target], truth: pd.DataFrame) -> None:
    """Outputs are known by their position, so another order would put scores under the wrong labels."""
    labels = [part for part in map(Labels.of, targets) if not isinstance(part, FileLabels)]
    if targets and list(truth) != (names := [part.target.name for part in labels]):
        raise InputError(f"the method's `targets` gives {list(truth)}, but the model predicts {names}.")
    for part in labels:
        column, allowed = truth[part.target.name], list(part.classes)
        found = set(cells(column)) - {None}
        values = set(map(str, found)) if part.target.classes else found
        if _categories(column) not in ((), part.target.classes) or (allowed and values.difference(allowed)):
            raise InputError(f"the method's `targets` must give {part.target.name!r} the values {allowed}.")


def _categories(column: pd.Series) -> tuple[str, ...]:
    return tuple(map(str, column.cat.categories)) if isinstance(column.dtype, pd.CategoricalDtype) else ()
