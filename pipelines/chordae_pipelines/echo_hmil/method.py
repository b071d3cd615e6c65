"""Joins EchoHMIL to the platform's trainer and scorer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from chordae.model.devices import on_best_device
from chordae.model.method import Examinations, Layout, Method, Scores
from chordae.model.pooling import LOG_ODDS, POOLING
from chordae.model.separate import SeparateMembers
from chordae.model.targets import output_names
from chordae.tasks.data import Data
from chordae.tasks.task import Target
from chordae_pipelines.echo_hmil.bags import Bags
from chordae_pipelines.echo_hmil.clip_encoders import StoredFeatures
from chordae_pipelines.echo_hmil.explanations import draw_overlays, rank_clips
from chordae_pipelines.echo_hmil.inference import read_examination
from chordae_pipelines.echo_hmil.model import EchoHMIL
from chordae_pipelines.echo_hmil.novelty import Novelty
from chordae_pipelines.echo_hmil.params import ABNORMAL, SUBTYPE, EchoParams
from chordae_pipelines.echo_hmil.pretrained import load_pretrained


class EchoMethod(Method):
    params: EchoParams

    def __init__(self, params: EchoParams, layout: Layout) -> None:
        super().__init__(params, layout)
        self.label, self.classes = layout["label"], layout["classes"]
        self.triage = ABNORMAL if self.classes else self.label

    @staticmethod
    def layout_for(params: EchoParams, development: Examinations) -> Layout:
        label, first = development.data.labels[0], development.cohort.recordings["sha256"].iloc[0]
        return {
            "label": label,
            "classes": list(development.data.classes.get(label, ())),
            "feature_width": 0 if params.reads_pixels else development.arrays[first].shape[1],
        }

    @staticmethod
    def predicts(data: Data) -> tuple[Target, ...]:
        """Whether there is a lesion; which, among those who have one; and the diagnosis end to end."""
        (diagnosis,) = data.targets
        if not diagnosis.classes:
            return (diagnosis,)
        subtypes = diagnosis.classes[1:]
        subtype = [Target(SUBTYPE, "classes", subtypes)] if len(subtypes) > 1 else []
        return Target(ABNORMAL, "binary"), *subtype, diagnosis

    @staticmethod
    def targets(table: pd.DataFrame, data: Data) -> pd.DataFrame:
        diagnosis = table[data.labels[0]]
        if not data.targets[0].classes:
            return diagnosis.to_frame()
        normal, *subtypes = diagnosis.cat.categories
        targets = {ABNORMAL: (diagnosis != normal).astype(float).mask(diagnosis.isna())}
        if len(subtypes) > 1:
            targets[SUBTYPE] = diagnosis.cat.set_categories(subtypes)
        return pd.DataFrame(targets).join(diagnosis)

    def inputs(self, examinations: Examinations) -> Bags:
        return Bags(examinations, self.params)

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        return SeparateMembers(
            lambda: EchoHMIL(self.params, len(self.classes), self.layout["feature_width"]), seeds
        )

    def adapt(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        own: EchoHMIL = network.members[member]
        own.counts.copy_(torch.from_numpy(np.bincount(inputs.diagnoses[cases], minlength=len(own.counts))))
        if isinstance(own.f, StoredFeatures):
            own.f.adapt(torch.cat([inputs.clips(inputs.rows(case)) for case in cases]))
        elif self.params.weights:
            load_pretrained(own.f.backbone, self.params)

    def conclude(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        everyone = range(len(examinations))
        with on_best_device(network.members[member]) as own:
            readings = [read_examination(own, inputs, case) for case in everyone]
            held_out, share = np.setdiff1d(everyone, cases), self.params.unfamiliar_share / len(own.novelties)
            for place, novelty in enumerate(own.novelties):
                assert isinstance(novelty, Novelty)
                described = torch.stack([reading.descriptions[place] for reading in readings])
                novelty.fit(described[cases], described[held_out], share)

    @torch.no_grad()
    def score(self, network: Any, examinations: Examinations, shares: np.ndarray) -> Scores:
        bags, cases = self.inputs(examinations), len(examinations)
        outputs = output_names(self.targets(examinations.cohort.examinations, examinations.data))
        members = np.zeros((*shares.shape, len(outputs)))
        novelty, attention = np.zeros(cases), np.full(len(examinations.cohort.recordings), 0.0)
        for member, own_shares, own_outputs in zip(network.members, shares, members, strict=True):
            with on_best_device(member):
                for case in np.flatnonzero(own_shares).tolist():
                    reading, share = read_examination(member, bags, case), own_shares[case]
                    own_outputs[case] = reading.outputs.cpu().numpy()
                    pairs = zip(member.novelties, reading.descriptions, strict=True)
                    novelty[case] += (
                        share * torch.cat([judge(own[None]) for judge, own in pairs]).max().item()
                    )
                    attention[bags.rows(case)] += share * reading.attention.cpu().numpy()
        # The margin is for rounding in the examination that set the limit. NaN counts as unfamiliar.
        columns = {"novelty": novelty, "unfamiliar": (~(novelty <= 1 + 1e-4)).astype(int)}
        tables = {"attention": rank_clips(examinations.cohort, attention)}
        return Scores(self.pool(members, shares, examinations), columns, tables, members)

    def pool(self, members: np.ndarray, shares: np.ndarray, examinations: Examinations) -> np.ndarray:
        pooled = super().pool(members, shares, examinations)
        return self.adjust_pooled(pooled) if self.layout.get(POOLING) == LOG_ODDS else pooled

    def adjust_pooled(self, pooled: np.ndarray) -> np.ndarray:
        """The diagnosis stays the product of the two heads, which a mean of its own log odds is not."""
        if (classes := len(self.classes)) > 2:
            lesion, subtype = pooled[:, :1], pooled[:, 1:classes]
            pooled[:, classes:] = np.hstack([1 - lesion, lesion * subtype])
        return pooled

    def decide(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Normal below τ, and otherwise the likeliest subtype. A flat head calls its likeliest class."""
        lesion = predictions[f"call_{self.triage}"] == 1
        if self.classes:
            classes = np.array(self.classes)
            probability = predictions[[f"p_{self.label}_{name}" for name in classes]].to_numpy()
            called = np.where(lesion, 1 + probability[:, 1:].argmax(axis=1), 0)
            if self.params.head == "flat":
                called = probability.argmax(axis=1)
            predictions, lesion = (
                predictions.assign(**{f"call_{self.label}": classes[called]}),
                lesion | (called > 0),
            )
        return predictions.assign(refer=(lesion | (predictions["unfamiliar"] == 1)).astype(int))

    def remarks(self, predictions: pd.DataFrame) -> list[str]:
        unfamiliar = predictions["unfamiliar"] == 1
        if not unfamiliar.any():
            return []
        below = (unfamiliar & (predictions[f"call_{self.triage}"] == 0)).sum()
        return [
            f"Unlike the training data: {unfamiliar.sum()} of {len(predictions)} examinations, {below} of "
            "them below the threshold. Their scores may mean nothing: see the columns `unfamiliar` and "
            "`refer`."
        ]

    def illustrate(self, network: Any, examinations: Examinations, folder: Path, caption: str) -> None:
        if self.params.reads_pixels:
            draw_overlays(
                network.members,
                self.inputs(examinations),
                examinations.cohort,
                self.classes[1:],
                folder,
                caption,
            )

    def describe(self) -> str:
        params = self.params
        encoding = f"Each clip is the mean of the features of the frozen encoder {params.backbone}."
        if params.reads_pixels:
            start = "pretrained weights" if params.weights else "random weights"
            encoding = (
                f"{params.frames} frames of each clip pass through {'a narrow ' * params.narrow}"
                f"{params.backbone}, {'frozen at' if params.frozen else 'trained end to end from'} {start}."
            )
        pooling = "One arbitrary clip stands for the examination."
        if params.pooling != "single":
            pooling = (
                f"Training draws up to {params.clips} clips an examination, balanced over views, and "
                f"inference uses all, with {params.pooling} pooling."
            )
        heads = {
            "flat": "One softmax covers every class, with class-weighted cross-entropy.",
            "hierarchical": "A binary head and a subtype head have class-weighted losses; the second counts "
            f"for lesions alone, with λ = {params.subtype_weight:g}.",
        }[params.head]
        return f"{encoding} {pooling} {heads} Views are no input."
