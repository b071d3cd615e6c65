"""A study: a cohort, a pipeline and parameters."""

import itertools
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from chordae.cohort.split_params import Split
from chordae.core.params import Strict
from chordae.evaluation.names import MAIN
from chordae.model.recipe import Pretraining, Recipe, Training
from chordae.pipeline import Pipeline
from chordae.tasks.binary.screening_target import ScreeningTarget
from chordae.tasks.data import Data
from chordae.tasks.decision_params import Decision
from chordae.tasks.gate_params import GateParams
from chordae.training.search.params import Search
from chordae.training.search.space import Choice, Dimension, Settings, flatten, section_of


class EvaluateParams(Strict):
    """What the report adds to the headline figures."""

    by: tuple[str, ...] = ()
    """Covariates that define subgroups."""
    contrasts: tuple[tuple[str, str], ...] = ()
    """Pairs of variants, each tested once on the test split."""
    targets: dict[str, ScreeningTarget] = Field(default_factory=dict)
    """A screening target by binary label: `who-tuberculosis`, or a `sensitivity` and a `specificity`."""
    readers: str | None = None
    """A table of `exam_id, reader, call` for the first label, in `data/<study>/`. The readers are compared
    with the model on the test split. Null compares none."""
    bootstrap: Annotated[int, Field(ge=100, le=1_000_000)] = 2000
    """The number of resamples of patients behind each interval."""
    seed: NonNegativeInt = 0
    """The seed of those resamples."""


@dataclass(frozen=True)
class Study:
    name: str
    pipeline_name: str
    pipeline: Pipeline
    data: Data
    split: Split
    prepare: Strict
    fixed: Settings
    space: dict[str, Dimension]
    search: Search
    variants: dict[str, Settings]  # what each changes in the chosen recipe; `main` changes nothing
    decision: Decision
    evaluate: EvaluateParams
    gate: GateParams
    pretrain: Pretraining | None = None

    @property
    def defaults(self) -> Settings:
        """The first option of each choice, and the middle of each interval."""
        return {key: dimension.default for key, dimension in self.space.items()}

    @property
    def open_dimensions(self) -> dict[str, Dimension]:
        """A choice of one leaves nothing to search."""
        return {key: dimension for key, dimension in self.space.items() if len(dimension.extremes) > 1}

    def recipe(self, searched: Settings, variant: str = MAIN) -> Recipe:
        settings = self.fixed | self.defaults | searched | self.variants[variant]
        return Recipe(
            self.pipeline.model_params.load().model_validate(section_of(settings, "model")),
            Training.model_validate(section_of(settings, "train")),
        )

    def grid(self) -> list[Settings]:
        """Every combination of the choices that `search.grid` names."""
        return self._combinations([f"model.{name}" for name in self.search.grid]) if self.search.grid else []

    def candidates(self, variant: str = MAIN) -> list[Recipe]:
        """The variant under each combination of the model's choices."""
        points = self._combinations([key for key in self.space if key.startswith("model.")])
        return [self.recipe(point, variant) for point in points]

    def all_candidates(self) -> list[Recipe]:
        return [recipe for variant in self.variants for recipe in self.candidates(variant)]

    def representations(self) -> list[str]:
        """Every encoder, or other preparation, that a trial, a cell of the grid or a variant can need."""
        names = (recipe.model.representation for recipe in self.all_candidates())
        return list(dict.fromkeys(name for name in names if name))

    def pretexts(self) -> dict[str, Recipe]:
        """Every pretraining that a trial or a variant can need, by name."""
        found = {}
        for recipe in self.all_candidates():
            if self.pretrain and recipe.pretext and recipe.pretext not in found:
                changes = self.pretrain.model_dump(include=set(Pretraining.model_fields))
                patience = recipe.train.patience and self.pretrain.epochs
                train = recipe.train.model_dump() | changes | {"schedule": "cosine", "patience": patience}
                found[recipe.pretext] = Recipe(self.pretrain.task(recipe.model), Training(**train))
        return found

    def starts(self, *variants: str) -> list[str]:
        """Every `train.start_from` that these variants can have, or else that any can."""
        points = self._combinations([key for key in self.space if key == "train.start_from"])
        recipes = (self.recipe(point, variant) for variant in variants or self.variants for point in points)
        return list(dict.fromkeys(name for recipe in recipes if (name := recipe.train.start_from)))

    def is_own_alias(self, start: str) -> bool:
        return start.removeprefix("models:/").startswith(f"{self.name}@")

    def flattened(self, searched: Settings | None = None, *, unstated: bool = True) -> dict[str, str]:
        """Every parameter as text, by keys such as "train.epochs"."""
        recipe = self.recipe(searched or {})
        names = ("data", "split", "prepare", "search", "decision", "evaluate", "gate", "pretrain")
        sections = {name: getattr(self, name) for name in names if getattr(self, name)} | {
            "model": recipe.model,
            "train": recipe.train,
        }
        values = flatten(
            {
                name: part.model_dump(mode="json", exclude_unset=not unstated)
                for name, part in sections.items()
            }
        )
        values |= flatten({"space": self.space, "variants": self.variants})
        return {key: str(value) for key, value in sorted(values.items())}

    def _combinations(self, keys: list[str]) -> list[Settings]:
        options: dict[str, tuple[Any, ...]] = {
            key: dimension.options for key in keys if isinstance(dimension := self.space[key], Choice)
        }
        return [dict(zip(options, values, strict=True)) for values in itertools.product(*options.values())]
