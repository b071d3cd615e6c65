"""A trained variant: one member for each development fold and seed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from chordae.cohort.units import case_names
from chordae.model.inference import score_members
from chordae.model.method import Examinations, Layout, Method, Pictures, with_targets
from chordae.model.optional.decision_rule import AdjustsPooling, DecisionRule
from chordae.model.optional.explanations import OwnTables
from chordae.model.optional.pictures import Illustrates
from chordae.model.recipe import Recipe, Training, held_out_folds
from chordae.pipeline import Pipeline
from chordae.tables.frames import matrix, with_columns
from chordae.tasks.calibration import calibrated_predictions, with_calls
from chordae.tasks.data import Data
from chordae.tasks.derived_targets import require_matching
from chordae.tasks.outputs import LOG_ODDS, POOLING, member_noise, pool_members, prediction_columns
from chordae.tasks.scores import Calibrators, Scores, Tables, weighted_mean

if TYPE_CHECKING:  # an exported model scores through this module, with no torch
    from torch import Tensor, nn


@dataclass(frozen=True)
class Ensemble:
    recipe: Recipe
    folds: list[int]  # the fold that each member never trained on
    method: Method
    network: "nn.Module"

    @classmethod
    def of(
        cls,
        pipeline: Pipeline,
        recipe: Recipe,
        layout: Layout,
        folds: list[int],
        weights: "dict[str, Tensor]",
    ) -> Self:
        method = pipeline.method.load()(recipe.model, layout)
        network = method.network(range(len(folds)))
        network.load_state_dict(weights, strict=True)
        return cls(recipe, folds, method, network.eval())

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        from chordae.model.custom_network import save_network_code

        folder.mkdir(parents=True, exist_ok=True)
        weights, seen = {}, set[int]()
        for name, tensor in self.network.state_dict().items():
            memory = tensor.untyped_storage().data_ptr()  # safetensors refuses weights that share it
            weights[name] = (tensor.clone() if memory in seen else tensor).contiguous()
            seen.add(memory)
        save_file(weights, folder / "weights.safetensors")
        description = {
            "model": self.recipe.model.model_dump(mode="json"),
            "train": self.recipe.train.model_dump(mode="json"),
            "layout": save_network_code(self.method.layout, folder),
            "folds": self.folds,
        }
        (folder / "ensemble.json").write_text(json.dumps(description, indent=1))

    @classmethod
    def load(cls, pipeline: Pipeline, folder: Path, data: Data | None = None) -> Self:
        """One that 0.1.0 saved needs its `data`."""
        from safetensors.torch import load_file

        from chordae.model.custom_network import load_network_code

        saved = json.loads((folder / "ensemble.json").read_bytes())
        recipe = Recipe(pipeline.model_params.load()(**saved["model"]), Training(**saved["train"]))
        weights = load_file(folder / "weights.safetensors")
        layout = load_network_code(saved["layout"], folder)
        layout = with_targets(layout, pipeline.method.load(), data) if data else layout
        return cls.of(pipeline, recipe, layout, saved["folds"], weights)

    def predict(self, examinations: Examinations, pictures: Pictures | None = None) -> Tables:
        """Raw predictions, and the method's explanations.

        A development case is scored by its own fold's members, and any other case by all of them.
        """
        table = examinations.cohort.examinations
        fold = matrix(table, ["fold"])[:, 0] if "fold" in table else np.full(len(table), np.nan)
        voters = np.isnan(fold) | (fold == np.array(self.folds)[:, None])
        method, shares = self.method, voters / voters.sum(axis=0)
        if isinstance(method, OwnTables):
            return method.tabulate(self.network, examinations, shares, pictures)
        scores = score_members(method, self.network, examinations, shares)
        if pictures and isinstance(method, Illustrates):
            method.illustrate(self.network, examinations, pictures.folder, pictures.caption)
        truth, pooled = method.targets(table, examinations.data), pool(method, scores.members, shares)
        require_matching(method.predicted, truth)
        columns = prediction_columns(method.predicted, truth, pooled)
        rows = pd.concat([case_names(table, examinations.data.unit), columns], axis=1)
        return with_columns(rows, scores.columns), scores.tables

    def with_calls(self, calibrators: Calibrators, raw: pd.DataFrame) -> pd.DataFrame:
        """With each target's calls, and any decision that the method builds on those."""
        return self.decide(with_calls(calibrators, raw))

    def calibrated_predictions(self, calibrators: Calibrators, raw: pd.DataFrame) -> pd.DataFrame:
        """With the calls, and with calibrated scores."""
        return calibrated_predictions(calibrators, raw, self.decide)

    def decide(self, predictions: pd.DataFrame) -> pd.DataFrame:
        return self.method.decide(predictions) if isinstance(self.method, DecisionRule) else predictions

    @property
    def has_noise(self) -> bool:
        """Whether a development score, which is one fold's, is noisier in a way that a calibrator heeds."""
        return len(set(self.folds)) > 1 and any(
            Scores.of(each).noise_columns for each in self.method.predicted
        )

    def noise(self, development: Examinations, every_fold: Sequence[int] = ()) -> pd.DataFrame:
        """By exam_id: see `Scores.member_noise`. Give the study's folds if `development` is only a shard."""
        table, folds = development.cohort.examinations, np.array(self.folds)
        evenly = np.full((len(folds), len(table)), 1 / len(folds))
        members = score_members(self.method, self.network, development, evenly).members
        every_fold = sorted({*every_fold, *table["fold"]})
        held_out = (held_out_folds(fold, every_fold, self.recipe.train) for fold in self.folds)
        trained = np.array([~table["fold"].isin(unseen) for unseen in held_out], bool)
        return pd.DataFrame(member_noise(self.method.predicted, members, folds, trained), table["exam_id"])


def pool(method: Method, members: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """From the members' scores (members, cases, outputs) to the ensemble's (cases, outputs)."""
    if method.layout.get(POOLING) != LOG_ODDS:
        return weighted_mean(members, shares)
    pooled = pool_members(method.predicted, members, shares)
    return method.adjust_pooled(pooled) if isinstance(method, AdjustsPooling) else pooled
