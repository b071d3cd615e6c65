"""The `data` section of a study's parameters: the cohort, and what is predicted of it."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field
from pydantic import model_validator as rule

from chordae.cohort.columns import MANIFEST_COLUMNS
from chordae.core.params import Strict
from chordae.tables.coding import Coding
from chordae.tasks.task import Target

MASK_COLUMNS = ("mask_path", "mask", "outline", "frame", "phase", "ed_frame", "es_frame", "quality")
# Usual names for the class with no finding, which `init` lists first.
NORMAL_CLASSES = ("normal", "control", "healthy", "none", "negative", "0")
# Columns that stages add beside a user's labels and covariates.
_DERIVED_COLUMNS = ("fold", "variant", "split_is_stated", "crosses_split")


class Masks(Strict):
    """The values in a mask's file. One that holds only black and white, or one colour, is taken as binary."""

    label: Annotated[int, Field(ge=1, le=255)] = 1  # the structure to segment
    others: tuple[int, ...] = (2, 3)  # structures that count as background


class Data(Coding):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    dataset: str = "manifest"
    definitions: str | None = None  # a file of rules, in place of the one that the data set's adapter ships
    labels: tuple[str, ...]
    classes: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # of each label that is not binary
    masks: Masks | None = None  # in a segmentation study, which has no labels
    unknown_labels: bool = False  # whether a label may be empty
    covariates: tuple[str, ...] = ()
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    max_unreadable: Annotated[float, Field(ge=0, lt=1)] = 0.01

    @property
    def targets(self) -> tuple[Target, ...]:
        if self.masks:
            return (Target("mask", "masks"),)
        return tuple(
            Target(label, "classes" if label in self.classes else "binary", self.classes.get(label, ()))
            for label in self.labels
        )

    @rule(mode="after")
    def _columns_are_distinct(self) -> Self:
        taken = {*MANIFEST_COLUMNS, *_DERIVED_COLUMNS, *(MASK_COLUMNS if self.masks else ())}
        for column in (*self.labels, *self.covariates):
            if column.casefold() in taken:
                raise ValueError(f"{column!r} is named twice, or is a column with a meaning of its own")
            taken.add(column.casefold())
        for column in self.covariates:
            if column.casefold().startswith(("y_", "p_")):
                raise ValueError(f"the covariate {column!r} would pass for a label or a score: rename it")
        for label, classes in self.classes.items():
            if label not in self.labels or not 2 <= len(classes) == len(
                {name.casefold() for name in classes}
            ):
                raise ValueError(f"the classes of {label!r} must be two or more names for one of the labels")
        for column, (low, high) in self.ranges.items():
            if column not in self.covariates or low > high:
                raise ValueError(f"the range of {column!r} must be [low, high] for one of the covariates")
        for column in self.kinds:
            if column not in self.covariates:
                raise ValueError(f"{column!r} has a kind, but is not one of the covariates")
        return self
