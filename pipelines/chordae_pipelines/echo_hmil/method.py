"""Joins EchoHMIL to the platform's trainer and scorer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from chordae.cohort.cohort import Cohort
from chordae.model.custom_network import custom_network, describe_network
from chordae.model.inference import on_best_device
from chordae.model.method import Examinations, Layout, Method
from chordae.model.optional.explanations import MemberScores
from chordae.model.optional.findings import ScoredCase
from chordae.model.separate_members import SeparateMembers
from chordae.tasks.data import Data
from chordae.tasks.findings import NO_UNITS, Finding, Quantity, yes_or_no
from chordae.tasks.scores import Scores
from chordae_pipelines.echo_hmil.bags import Bags
from chordae_pipelines.echo_hmil.clip_encoders import StoredFeatures
from chordae_pipelines.echo_hmil.explanations import draw_overlays, rank_clips
from chordae_pipelines.echo_hmil.inference import infer
from chordae_pipelines.echo_hmil.model import UNKNOWN, BagNetwork, EchoHMIL
from chordae_pipelines.echo_hmil.params import ABNORMAL, SUBTYPE, EchoParams, is_triage
from chordae_pipelines.echo_hmil.plain_head import PlainNetwork
from chordae_pipelines.echo_hmil.pretrained import load_pretrained
from chordae_pipelines.echo_hmil.views import view_warnings, views_of, views_present, without_views


class EchoMethod(Method):
    params: EchoParams

    def __init__(self, params: EchoParams, layout: Layout) -> None:
        super().__init__(params, layout)
        self.is_plain, self.views = layout.get("plain_head", False), layout.get("views", [])
        # Of a binary label, these are one and the same.
        self.triage, self.diagnosis = Scores.of(self.predicted[0]), Scores.of(self.predicted[-1])
        self.classes = self.diagnosis.target.classes

    @staticmethod
    def layout_for(params: EchoParams, development: Examinations) -> Layout:
        recordings = development.cohort.recordings
        width = 0 if params.reads_pixels else development.arrays[recordings["sha256"].iloc[0]].shape[1]
        layout: Layout = {"feature_width": width, "plain_head": not is_triage(development.data)}
        return layout | {"views": views_of(recordings) if params.pooling == "views" else []}

    @staticmethod
    def targets(table: pd.DataFrame, data: Data) -> pd.DataFrame:
        """Whether there is a lesion; which, among those who have one; and the diagnosis end to end."""
        if not is_triage(data):
            return table[list(data.labels)]
        diagnosis = table[data.labels[0]]
        if not data.targets[0].classes:
            return diagnosis.to_frame()
        normal, *subtypes = diagnosis.cat.categories
        targets = {ABNORMAL: (diagnosis != normal).astype(float).mask(diagnosis.isna())}
        if len(subtypes) > 1:
            targets[SUBTYPE] = diagnosis.cat.set_categories(subtypes)
        return pd.DataFrame(targets).join(diagnosis)

    def inputs(self, examinations: Examinations) -> Bags:
        return Bags(
            examinations, self.params, self.truth(examinations) if self.is_plain else None, self.views
        )

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        def member() -> BagNetwork:
            backbone: Any = custom_network(self, lambda clips: (len(clips), backbone.width, "t", "h", "w"))
            body = self.layout["feature_width"], backbone, len(self.views)
            if self.is_plain:
                return PlainNetwork(self.params, self.joint_loss, *body)
            return EchoHMIL(self.params, self.classes, *body)

        return SeparateMembers(member, seeds)

    def adapt(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        model: BagNetwork = network.members[member]
        if isinstance(model, EchoHMIL):
            known = inputs.diagnoses[cases][inputs.diagnoses[cases] != UNKNOWN]
            model.counts.copy_(torch.from_numpy(np.bincount(known, minlength=len(model.counts))))
        if isinstance(model.f, StoredFeatures):
            model.f.adapt(torch.cat([inputs.clips(inputs.rows(case)) for case in cases]))
        elif self.params.weights:
            load_pretrained(model.f.backbone, self.params)

    def conclude(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        everyone = range(len(examinations))
        held_out = np.setdiff1d(everyone, cases)
        with on_best_device(network.members[member]) as model:
            results = [infer(model, inputs, case) for case in everyone]
            share = self.params.unfamiliar_share / len(model.novelties)
            for place, novelty in enumerate(model.novelties):
                descriptors = torch.stack([result.descriptors[place] for result in results])
                novelty.fit(descriptors[cases], descriptors[held_out], share)

    @torch.no_grad()
    def explain(self, network: Any, examinations: Examinations, shares: np.ndarray) -> MemberScores:
        bags, scores = self.inputs(examinations), np.zeros((*shares.shape, self.joint_loss.outputs))
        novelty, attention = np.zeros(len(examinations)), np.zeros(len(examinations.cohort.recordings))
        for at, member in enumerate(network.members):
            with on_best_device(member):
                for case in np.flatnonzero(shares[at]).tolist():
                    result, share = infer(member, bags, case), shares[at, case]
                    scores[at, case] = result.outputs.cpu().numpy()
                    pairs = zip(member.novelties, result.descriptors, strict=True)
                    distances = torch.cat([distance(descriptor[None]) for distance, descriptor in pairs])
                    novelty[case] += share * distances.max().item()
                    attention[bags.rows(case)] += share * result.attention.cpu().numpy()
        # The margin is for rounding in the examination that set the limit. NaN counts as unfamiliar.
        unfamiliar = ~(novelty <= 1 + 1e-4)
        if self.views:  # the head sees nothing of an examination that has none of them
            unfamiliar |= views_present(examinations, self.views) == 0
        columns = {"novelty": novelty, "unfamiliar": unfamiliar.astype(int)}
        return MemberScores(scores, columns, {"attention": rank_clips(bags, attention)})

    def adjust_pooled(self, pooled: np.ndarray) -> np.ndarray:
        """The diagnosis stays the product of the two heads, which a mean of its own log odds is not."""
        if not self.is_plain and (classes := len(self.classes)) > 2:
            lesion, subtype = pooled[:, :1], pooled[:, 1:classes]
            pooled[:, classes:] = np.hstack([1 - lesion, lesion * subtype])
        return pooled

    def decide(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Normal below τ, and otherwise the likeliest subtype. A flat head calls its likeliest class."""
        if self.is_plain:
            return predictions
        lesion = predictions[self.triage.call_column] == 1
        if self.classes:
            classes = np.array(self.classes)
            probability = predictions[self.diagnosis.score_columns].to_numpy()
            called = np.where(lesion, 1 + probability[:, 1:].argmax(axis=1), 0)
            if self.params.head == "flat":
                called = probability.argmax(axis=1)
            predictions = predictions.assign(**{self.diagnosis.call_column: classes[called]})
            lesion |= called > 0
        return predictions.assign(refer=(lesion | (predictions["unfamiliar"] == 1)).astype(int))

    def unusable(self, cohort: Cohort) -> pd.Series:
        return without_views(cohort.recordings, self.views)

    def input_warnings(self, examinations: Examinations) -> list[str]:
        return list(view_warnings(examinations, self.views)) if self.views else []

    def findings(self, case: ScoredCase) -> list[Finding]:
        flags = {"refer": "Refer", "unfamiliar": "Unlike the training data"}
        values = [yes_or_no(title, case.row[name]) for name, title in flags.items() if name in case.row]
        return [Finding("Examination", [*values, Quantity("Novelty", case.row["novelty"], NO_UNITS)])]

    def prediction_warnings(self, predictions: pd.DataFrame) -> list[str]:
        unfamiliar = predictions["unfamiliar"] == 1
        if not unfamiliar.any():
            return []
        flagged = f"Unlike the training data: {unfamiliar.sum()} of {len(predictions)} examinations"
        if self.is_plain:
            return [f"{flagged}. Their scores may mean nothing: see the column `unfamiliar`."]
        below = (unfamiliar & (predictions[self.triage.call_column] == 0)).sum()
        return [
            f"{flagged}, {below} of them below the threshold. Their scores may mean nothing: see the columns "
            "`unfamiliar` and `refer`."
        ]

    def illustrate(self, network: Any, examinations: Examinations, folder: Path, caption: str) -> None:
        if self.params.reads_pixels:
            draw_overlays(network.members, self.inputs(examinations), folder, caption)

    def describe(self) -> str:
        params = self.params
        encoding = f"Each clip is the mean of the features of the frozen encoder {params.backbone}."
        if params.reads_pixels:
            start = "pretrained weights" if params.weights else "random weights"
            backbone = "a narrow " * params.narrow + params.backbone
            backbone = f"the {describe_network(params)}" if params.network else backbone
            encoding = (
                f"{params.frames} frames of each clip pass through {backbone}, "
                f"{'frozen at' if params.frozen else 'trained end to end from'} {start}."
            )
        pooling = "One arbitrary clip stands for the examination."
        if params.pooling != "single":
            how = "the mean of each view side by side" if self.views else f"{params.pooling} pooling"
            pooling = (
                f"Training draws up to {max(params.clips, len(self.views))} clips an examination, "
                f"balanced over views, and inference uses all, with {how}."
            )
        heads = {
            "flat": "One softmax covers every class, with class-weighted cross-entropy.",
            "hierarchical": "A binary head and a subtype head have class-weighted losses; the second counts "
            f"for lesions alone, with λ = {params.subtype_weight:g}.",
        }[params.head]
        heads = "One linear layer gives every label, with no class weights." if self.is_plain else heads
        return f"{encoding} {pooling} {heads}{'' if self.views else ' Views are no input.'}"
