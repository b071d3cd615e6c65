"""Loads the pinned weights that a study's trainings start from."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from chordae.core.errors import InputError, require_format
from chordae.core.hashing import file_hash
from chordae.encoders.cut_names import whole_encoder
from chordae.encoders.loading import load_encoder
from chordae.model.ensemble import Ensemble
from chordae.model.pinned_start import PinnedStart
from chordae.model.warm_start import Source
from chordae.study.ancestry import encoder_lineage, ledger_of, pinned_start, registered_encoder
from chordae.study.context import Context
from chordae.tasks.data import Data
from chordae.training.members import Role
from chordae.training.plan import TrainingPlan
from chordae.training.warm_plan import warm_plan


@dataclass(frozen=True)
class Sources:
    """All that one variant can start from. It travels to the search's trials."""

    starts: dict[str, Source]  # by the name in `train.start_from`
    labelled: dict[str, frozenset[str]]  # by registered encoder, the study's patients whose labels it learnt

    @classmethod
    def of(cls, context: Context, variant: str) -> Self:
        study, starts = context.study, {}
        read = {name for recipe in study.candidates(variant) if (name := recipe.model.representation)}
        for name in study.starts(variant):
            source = starts[name] = _load(context, start := pinned_start(context, name))
            if source.method:
                for ours in sorted(read):
                    _require_same_encoder(start, source.method.params.representation, ours)
        labelled = {
            name: encoder_lineage(context, name).lineage.of_fold(0).among(ledger_of(context))
            for name in filter(None, map(registered_encoder, read))
        }
        return cls(starts, labelled)

    def applied_to(self, plan: TrainingPlan, role: Role) -> TrainingPlan:
        encoder = registered_encoder(plan.method.params.representation) or ""
        reported = np.concatenate([member.reported for member in plan.members])
        patients = plan.development.cohort.examinations["patient_id"].iloc[reported]
        if seen := self.labelled.get(encoder, frozenset()).intersection(patients):
            raise InputError(
                f"the encoder {encoder.partition('#')[0]} learnt from the labels of {len(seen)} patients "
                "whom this study scores out of fold, which would flatter its calibrators and thresholds. "
                "Keep that study's folds and set `train.fold_models: 1`, or choose another encoder."
            )
        name = plan.settings.start_from
        return warm_plan(plan, self.starts[name], role) if name and plan.method.needs_gradients else plan


def _load(context: Context, start: PinnedStart) -> Source:
    ledger, pipeline, sha256 = ledger_of(context), context.study.pipeline, file_hash(start.weights)
    if start.is_model:
        saved = start.read("model.json")
        require_format(saved["pipeline_format"], pipeline.format, start.title)
        data = Data(**saved["data"])
        source = Source.of_model(start.title, sha256, Ensemble.load(pipeline, start.path, data), data)
    else:
        source = Source.of_checkpoint(start.title, sha256, start.weights)
    return replace(source, seen={fold: start.lineage.of_fold(fold).among(ledger) for fold in source.folds})


def _require_same_encoder(start: PinnedStart, theirs: str | None, ours: str) -> None:
    """Two encoders of one width give networks with the same keys, and features with nothing in common."""
    same = theirs == ours
    if identity := start.encoder_identity:
        with suppress(InputError):  # what this model reads may be no encoder at all
            our_part, their_part = (name.removeprefix(whole_encoder(name)) for name in (ours, theirs or ""))
            same = our_part == their_part and identity == load_encoder(whole_encoder(ours)).identity
    if not same:
        other = "other weights of that name" if theirs == ours else ours
        raise InputError(
            f"train.start_from: {start.title} learnt from {theirs or 'no recording'}, and this model reads "
            f"{other}. Give `model` the source's encoder, or set `start_from: null` for this variant."
        )
