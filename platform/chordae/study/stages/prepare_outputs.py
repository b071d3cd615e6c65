"""Reads what `prepare` left: the cohort, and its arrays in the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file

from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import TEST
from chordae.core.errors import InputError
from chordae.core.hashing import file_hash
from chordae.core.params import Strict
from chordae.core.workspace import KEYS_FILE
from chordae.encoders.cut_names import split_cut
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe
from chordae.model.representation import StoredArrays
from chordae.study.choices import fold_folder
from chordae.study.context import Context
from chordae.study.stages.catalogue import PARSED
from chordae.tasks.data import Data
from chordae.training.members import HELD_OUT, Role
from chordae_store import Store, key_of

if TYPE_CHECKING:
    from chordae.model.tuned_encoder import PretrainedEncoder

PRETRAINED_FILE = "weights.safetensors"


@dataclass(frozen=True)
class Pretrained:
    sha256: str
    weights: dict[str, np.ndarray]


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    keys: dict[str, dict[str, str]]
    store: Store
    data: Data
    pretrained: dict[str, Pretrained] = field(default_factory=dict)  # by `Recipe.pretext`
    role: Role = HELD_OUT
    encoders: dict[str, "PretrainedEncoder | None"] = field(default_factory=dict)  # by representation

    def in_split(self, split: str) -> "Prepared":
        return replace(self, cohort=self.cohort.where(self.cohort.examinations["split"] == split))

    def in_folds(self, folds: Sequence[int]) -> "Prepared":
        return replace(self, cohort=self.cohort.where(self.cohort.examinations["fold"].isin(folds)))

    def examinations(self, recipe: Recipe) -> Examinations:
        arrays, start = StoredArrays(self.store, self._keys_for(recipe)), self._start_of(recipe)
        encoder = self.encoders.get(recipe.model.representation or "")
        return Examinations(self.cohort, arrays, self.data, start.weights, encoder)

    def training_key(self, recipe: Recipe, code: dict[str, str]) -> str:
        """Covers everything that training this recipe on this cohort can depend on."""
        columns = ["patient_id", "exam_id", "fold", *self.data.labels, *recipe.model.covariates(self.data)]
        return key_of(
            model=recipe.model.model_dump(mode="json"),
            train=recipe.train.model_dump(mode="json"),
            examinations=self.cohort.examinations[columns].to_csv(),
            recordings=self.cohort.recordings.filter(
                ["exam_id", "view", "sha256", "phase", "annotation"]
            ).to_csv(),
            pretrained=self._start_of(recipe).sha256,
            targets=repr(self.data.targets),
            role=list(self.role),
            arrays=self._keys_for(recipe),
            code={name: value for name, value in code.items() if name != PARSED},  # of other recipes too
        )

    def _start_of(self, recipe: Recipe) -> Pretrained:
        if recipe.pretext and recipe.pretext not in self.pretrained:
            raise InputError("with pretraining, train.fold_models and train.patience cannot be searched.")
        return self.pretrained[recipe.pretext] if recipe.pretext else Pretrained("", {})

    def _keys_for(self, recipe: Recipe) -> dict[str, str]:
        name = recipe.model.representation
        return (
            {sha256: self.keys[name][sha256] for sha256 in self.cohort.recordings["sha256"]} if name else {}
        )


def outer_folds(context: Context) -> list[int]:
    """None in a held-out study."""
    if not context.study.split.cross_validates:
        return []
    return sorted(map(int, Cohort.load(context.results / "prepare").examinations["fold"].dropna().unique()))


def role_of(context: Context, outer_fold: int | None = None) -> Role:
    return Role(outer_fold, learns_from_everyone=context.study.split.cross_validates and outer_fold is None)


def load_prepared(context: Context, recipes: Sequence[Recipe], outer_fold: int | None = None) -> Prepared:
    """The store is a cache, so whatever these recipes need and it has lost is rebuilt.

    An outer fold is a held-out study of its own, whose test split is that fold.
    """
    cohort, keys = Cohort.load(context.results / "prepare"), context.read(f"prepare/{KEYS_FILE}")
    files = {
        name: context.results / "pretrain" / fold_folder(name, outer_fold) / PRETRAINED_FILE
        for each in recipes
        if (name := each.pretext)
    }
    pretrained = {name: Pretrained(file_hash(file), load_file(file)) for name, file in files.items()}
    cohort, role = _holding_out(cohort, outer_fold), role_of(context, outer_fold)
    prepared = Prepared(cohort, keys, context.workspace.store(), context.study.data, pretrained, role)
    names = {name for recipe in recipes if (name := recipe.model.representation)}
    for name in sorted(names):
        if not all(map(prepared.store.intact, keys[name].values())):
            restore(context, prepared, name)
        arrays = StoredArrays(prepared.store, keys[name])
        prepared.encoders[name] = encoder_to_tune(name, context.study.prepare, arrays)
    return prepared


def encoder_to_tune(
    name: str, preparation: Strict, arrays: Mapping[str, np.ndarray]
) -> "PretrainedEncoder | None":
    """The rest of the encoder, if this representation is only its front."""
    if not (cut := split_cut(name)):
        return None
    # Late, since they import torch.
    from chordae.encoders.loading import load_encoder
    from chordae.model.tuned_encoder import PretrainedEncoder

    size = getattr(preparation, "size", None)  # an ECG has none
    return PretrainedEncoder.of(load_encoder(cut[0]), cut[1], size, next(iter(arrays.values())))


def _holding_out(cohort: Cohort, outer_fold: int | None) -> Cohort:
    if outer_fold is None:
        return cohort
    table = cohort.examinations
    tested = table["fold"].isin([outer_fold])
    return replace(
        cohort,
        examinations=table.assign(split=table["split"].mask(tested, TEST), fold=table["fold"].mask(tested)),
    )


def restore(context: Context, prepared: Prepared, name: str) -> None:
    """Prepare again what is missing, and stop if today's weights would not give the recorded keys."""
    study, sources = context.study, prepared.cohort.sources(context.data)
    stored = study.pipeline.representation.load().store(sources, [name], study.prepare, prepared.store)
    if stored.keys[name] != prepared.keys[name]:
        raise InputError(
            f"the weights of {name} have changed since the recordings were prepared. "
            f"Run `dvc repro --force --downstream prepare@{study.name}`."
        )
