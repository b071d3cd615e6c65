"""The `data` section of a study's parameters: the cohort, and what is predicted of it.

`classes` and `masks` are keys of params.yaml and of saved models. Other code reads them through `targets`.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field
from pydantic import model_validator as rule

from chordae.cohort.columns import DERIVED_COLUMNS, MANIFEST_COLUMNS
from chordae.cohort.units import EXAMINATION, Unit
from chordae.tables.coding import Coding
from chordae.tasks.masks.params import Masks
from chordae.tasks.task import TASKS, Target

# Usual names for the class with no finding, which `init` lists first.
NORMAL_CLASSES = ("normal", "control", "healthy", "none", "negative", "0")
_OF_NUMBERS = ("estimate", "lower", "upper")  # their columns in the predictions


class Data(Coding):
    """The cohort in `data/<study>/`, and what is predicted of it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    dataset: str = "manifest"
    """The layout of `data/<study>/`: `manifest`, or one of the pipeline's data sets."""
    definitions: str | None = None
    """A file of label definitions. Null uses the data set's own."""
    labels: tuple[str, ...]
    """The manifest's columns to predict. A segmentation study has none."""
    tasks: dict[str, str] = Field(default_factory=dict, exclude_if=lambda tasks: not tasks)
    """The kind of task by label, as `--label COLUMN:KIND` writes it. Any other label is `classes` if its
    classes are listed, and else `binary`."""
    classes: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The ordered classes of each label that is not binary."""
    unit: Unit = Field(EXAMINATION, exclude_if=lambda unit: unit == EXAMINATION)
    """What the labels describe. With `recording`, each recording is a case of its own, in the study and
    wherever its model is used. Splits, folds and intervals are by patient in either case."""
    masks: Masks | None = None
    """The values in a mask's file, for a segmentation study. Null in a study of labels."""
    unknown_labels: bool = False
    """Whether a label may be empty. The pipeline must be able to leave it out of the loss."""
    covariates: tuple[str, ...] = ()
    """Columns for the baseline table, subgroups and clinical models."""
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The allowed `[low, high]`, by covariate or number label. A value outside it is refused."""
    max_unreadable: Annotated[float, Field(ge=0, lt=1)] = 0.01
    """The share of unreadable recordings above which the study stops."""

    @property
    def targets(self) -> tuple[Target, ...]:
        if self.masks:
            return tuple(Target(name, "masks", settings=self.masks) for name in self.masks.parts)
        classes = {label: self.classes.get(label, ()) for label in self.labels}
        return tuple(
            Target(label, self.tasks.get(label, implied_kind(names)), names)
            for label, names in classes.items()
        )

    def check_pipeline(self, name: str, *, segments: bool) -> None:
        """Raise a ValueError unless this holds what the pipeline learns."""
        if bool(self.masks) != segments or (self.masks and self.labels):
            needed = "`masks: {}` and no labels" if segments else "labels and no masks"
            raise ValueError(f"{name} takes {needed}.")

    @rule(mode="after")
    def _columns_are_distinct(self) -> Self:
        require_distinct((*self.labels, *self.covariates), reserved=(*MANIFEST_COLUMNS, *DERIVED_COLUMNS))
        estimates = {f"{kind}_{label}".casefold() for label in self.tasks for kind in _OF_NUMBERS}
        for column in self.covariates:
            if column.casefold().startswith(("y_", "p_")) or column.casefold() in estimates:
                raise ValueError(f"the covariate {column!r} would pass for a label or a score: rename it")
        return self

    @rule(mode="after")
    def _settings_name_a_column(self) -> Self:
        if self.masks and self.unit != EXAMINATION:
            raise ValueError("`unit` is for a study of labels: a mask always belongs to its recording")
        for label, kind in self.tasks.items():
            if label not in self.labels or kind not in TASKS:
                raise ValueError(f"the task of {label!r} must be {' or '.join(TASKS)}, for one of the labels")
        for label, classes in self.classes.items():
            if label not in self.labels or not 2 <= len(classes) == len(set(map(str.casefold, classes))):
                raise ValueError(f"the classes of {label!r} must be two or more names for one of the labels")
        for column, (low, high) in self.ranges.items():
            if column not in (*self.covariates, *self.labels) or column in self.classes or low > high:
                raise ValueError(f"the range of {column!r} must be [low, high], for a covariate or a number")
        for column in self.kinds:
            if column not in self.covariates:
                raise ValueError(f"{column!r} has a kind, but is not one of the covariates")
        return self


def implied_kind(classes: Iterable[str] = ()) -> str:
    """Of a label that `data.tasks` does not list."""
    return "classes" if classes else "binary"


def declare(section: dict[str, Any], label: str, kind: str, classes: list[str]) -> None:
    """Write a label's kind into a `data` section, with no key that the others imply."""
    for key, value in (("classes", classes), ("tasks", kind != implied_kind(classes) and kind)):
        if value:
            section.setdefault(key, {})[label] = value
        else:
            section.get(key, {}).pop(label, None)


def require_distinct(columns: Iterable[str], reserved: Iterable[str]) -> None:
    taken = set(reserved)
    for column in columns:
        if column.casefold() in taken:
            raise ValueError(f"{column!r} is named twice, or is a column with a meaning of its own")
        taken.add(column.casefold())
