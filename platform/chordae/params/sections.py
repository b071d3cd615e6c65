"""The sections of a study's parameters that every pipeline shares."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.evaluation.target import Target
from chordae.params.base import Strict
from chordae.tables.coding import Coding

Share = Annotated[float, Field(gt=0, lt=1)]
Gpus = Annotated[float, Field(ge=0, le=1)]  # a process drives one GPU at most

MANIFEST_COLUMNS = ("patient_id", "path", "exam_id", "view", "split", "acquired_at", "synthetic")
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


class Split(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    by: Literal["patient", "time", "site"] = "patient"
    test_share: Share = 0.2
    gate_share: Share = 0.3  # of the patients who arrive once the study retrains
    test_from: date | None = None
    site_column: str | None = None
    test_sites: tuple[str, ...] = ()
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    seed: NonNegativeInt = 0

    @rule(mode="after")
    def _settings_match_the_rule(self) -> Self:
        if (self.by == "time") != (self.test_from is not None):
            raise ValueError("`by: time` and `test_from` (a date) go together")
        if not (self.by == "site") == bool(self.site_column) == bool(self.test_sites):
            raise ValueError("`by: site`, `site_column` and `test_sites` go together")
        return self


class Training(Strict):
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    optimiser: Literal["adamw", "adam"] = "adamw"
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["constant", "cosine", "plateau"] = "cosine"
    plateau_patience: PositiveInt = 5
    plateau_factor: Share = 0.1
    warmup_epochs: NonNegativeInt = 0
    patience: PositiveInt | None = None
    fold_models: PositiveInt | None = None  # None: one for every fold
    seeds: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)] = (0,)
    precision: Literal["fp32", "bf16"] = "fp32"
    workers: PositiveInt = 1
    threads: PositiveInt = 1  # CPU cores for each worker or trial
    gpus: Gpus | None = None  # for each worker. None: one, where the cluster has any
    accumulation: PositiveInt = 1
    zero_stage: Literal[0, 1, 2, 3] = 1
    offload: Literal["none", "optimiser", "all"] = "none"  # what ZeRO keeps in the host's memory

    @rule(mode="after")
    def _settings_agree(self) -> Self:
        if self.batch_size % (self.workers * self.accumulation):
            raise ValueError("batch_size is the global batch: make it a multiple of workers x accumulation")
        # Members share a learning rate, so one's stopping fold would steer another that reports that fold.
        if self.schedule == "plateau" and not (self.patience and self.fold_models == len(self.seeds) == 1):
            raise ValueError("the plateau schedule needs `patience`, `fold_models: 1` and one seed")
        if self.zero_stage < {"none": 0, "optimiser": 1, "all": 3}[self.offload]:
            raise ValueError("`offload: optimiser` needs a zero_stage of 1 or more, and `all` needs 3")
        if self.workers > 1 and self.gpus not in (None, 0, 1):
            raise ValueError("several workers cannot share a GPU: set `gpus` to 0 or 1")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is listed twice")
        return self


class Pretraining(Strict):
    """The base of a pipeline's `pretrain` section. What it does not set is as in `train`."""

    epochs: PositiveInt = 10
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 1e-3
    warmup_epochs: NonNegativeInt = 0

    def task(self, model: Any) -> Any:
        """The parameters of the pipeline's pretraining method, for the encoder of this model."""
        raise NotImplementedError


class Search(Strict):
    trials: PositiveInt = 8
    min_epochs: PositiveInt = 5
    reduction: Annotated[int, Field(ge=2)] = 3
    parallel: PositiveInt = 1
    gpus: Gpus | None = None  # for each trial, such as 0.25. None: one, where the cluster has any
    seed: NonNegativeInt = 0
    grid: tuple[str, ...] = ()


class Decision(Strict):
    sensitivity: Share = 0.9


class Evaluation(Strict):
    by: tuple[str, ...] = ()
    contrasts: tuple[tuple[str, str], ...] = ()
    targets: dict[str, Target] = Field(default_factory=dict)  # by binary label
    readers: str | None = None  # a table of readers' calls, in the study's data folder
    bootstrap: Annotated[int, Field(ge=100, le=1_000_000)] = 2000
    seed: NonNegativeInt = 0
