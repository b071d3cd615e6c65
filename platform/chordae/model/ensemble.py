"""A trained variant: one member for each development fold and seed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from chordae.model.method import Examinations, Layout, Method, Pictures, Tables
from chordae.model.pooling import out_of_fold_noise
from chordae.model.recipe import Recipe, Training, held_out_folds
from chordae.model.targets import output_names
from chordae.pipeline import Pipeline


@dataclass(frozen=True)
class Ensemble:
    recipe: Recipe
    folds: list[int]  # the fold that each member never trained on
    method: Method
    network: nn.Module

    @classmethod
    def of(
        cls, pipeline: Pipeline, recipe: Recipe, layout: Layout, folds: list[int], weights: dict[str, Tensor]
    ) -> "Ensemble":
        method = pipeline.method.load()(recipe.model, layout)
        network = method.network(range(len(folds)))
        network.load_state_dict(weights, strict=True)
        return cls(recipe, folds, method, network.eval())

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: tensor.contiguous() for name, tensor in self.network.state_dict().items()}
        save_file(weights, folder / "weights.safetensors")
        description = {
            "model": self.recipe.model.model_dump(mode="json"),
            "train": self.recipe.train.model_dump(mode="json"),
            "layout": self.method.layout,
            "folds": self.folds,
        }
        (folder / "ensemble.json").write_text(json.dumps(description, indent=1))

    @classmethod
    def load(cls, pipeline: Pipeline, folder: Path) -> "Ensemble":
        saved = json.loads((folder / "ensemble.json").read_bytes())
        recipe = Recipe(pipeline.model_params.load()(**saved["model"]), Training(**saved["train"]))
        weights = load_file(folder / "weights.safetensors")
        return cls.of(pipeline, recipe, saved["layout"], saved["folds"], weights)

    def predict(self, examinations: Examinations, pictures: Pictures | None = None) -> Tables:
        """Raw predictions, and the method's explanations.

        A development case is scored by its own fold's members, and any other case by all of them.
        """
        table = examinations.cohort.examinations
        fold = table.reindex(columns=["fold"])["fold"].to_numpy(float, na_value=np.nan)
        voters = np.isnan(fold) | (fold == np.array(self.folds)[:, None])
        return self.method.tabulate(self.network, examinations, voters / voters.sum(axis=0), pictures)

    def noise(self, development: Examinations, every_fold: Sequence[int] = ()) -> pd.DataFrame:
        """By exam_id, `noise_<output>`: see `out_of_fold_noise`. It needs `Scores.members`.

        Give the study's folds if `development` is only a share of its examinations.
        """
        table, folds = development.cohort.examinations, np.array(self.folds)
        targets = self.method.targets(table, development.data)
        evenly = np.full((len(folds), len(table)), 1 / len(folds))
        if (members := self.method.score(self.network, development, evenly).members) is None:
            return pd.DataFrame(index=table["exam_id"])
        every_fold = sorted({*every_fold, *table["fold"]})
        held_out = (held_out_folds(fold, every_fold, self.recipe.train) for fold in self.folds)
        trained = np.array([~table["fold"].isin(own) for own in held_out], bool)
        noise = out_of_fold_noise(members, folds, trained, targets)
        return pd.DataFrame(noise, table["exam_id"], output_names(targets)).add_prefix("noise_")
