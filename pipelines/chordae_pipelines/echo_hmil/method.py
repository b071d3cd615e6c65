"""Joins EchoHMIL to the platform's trainer and scorer."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from chordae.model.custom_network import custom_network, describe_network
from chordae.model.lending import on_best_device
from chordae.model.method import Examinations, Layout
from chordae.model.optional.explanations import MemberScores
from chordae.model.optional.findings import ScoredCase
from chordae.model.separate_members import SeparateMembers
from chordae.model.start_record import StartRecord
from chordae.tasks.findings import NO_UNITS, Finding, Quantity, yes_or_no
from chordae_pipelines.echo_hmil.bags import Bags
from chordae_pipelines.echo_hmil.clip_encoders import StoredFeatures, as_pixels, clip_encoder
from chordae_pipelines.echo_hmil.explanations import draw_overlays
from chordae_pipelines.echo_hmil.frame_encoder import describe_encoder
from chordae_pipelines.echo_hmil.inference import infer, novelty_of
from chordae_pipelines.echo_hmil.model import UNKNOWN, BagNetwork, EchoHMIL
from chordae_pipelines.echo_hmil.params import EchoParams, is_triage
from chordae_pipelines.echo_hmil.plain_head import PlainNetwork
from chordae_pipelines.echo_hmil.pretrained import load_pretrained
from chordae_pipelines.echo_hmil.scoring import EchoScoring, Vote
from chordae_pipelines.echo_hmil.stills import is_lone_still
from chordae_pipelines.echo_hmil.temporal_head import MotionBackbone
from chordae_pipelines.echo_hmil.views import views_of

_CLIPS_TO_STANDARDISE = 64  # where a network has to be run on each


class EchoMethod(EchoScoring):
    @staticmethod
    def layout_for(params: EchoParams, development: Examinations) -> Layout:
        recordings = development.cohort.recordings
        shape = [] if params.reads_pixels else [*development.arrays[recordings["sha256"].iloc[0]].shape[1:]]
        width = shape[0] if params.reads_features else 0
        layout: Layout = {"feature_width": width, "plain_head": not is_triage(development.data)}
        if params.frame_encoder:
            layout["frame_encoder"] = describe_encoder(params.frame_encoder)
            layout["expects_motion"] = bool(is_lone_still(recordings).mean() < 0.5)
        elif params.tunes and not params.reads_pixels:
            layout["instance_shape"] = shape
        return layout | {"views": views_of(recordings) if params.pooling == "views" else []}

    def inputs(self, examinations: Examinations) -> Bags:
        return Bags(
            examinations, self.params, self.truth(examinations) if self.is_plain else None, self.views
        )

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        def member() -> BagNetwork:
            backbone: Any = custom_network(self, lambda clips: (len(clips), backbone.width, "t", "h", "w"))
            body = clip_encoder(self.params, self.layout, backbone), len(self.views)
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
        rows = np.concatenate([inputs.rows(case) for case in cases])
        if not self.params.reads_features:
            rows = np.random.default_rng(0).permutation(rows)[:_CLIPS_TO_STANDARDISE]
        clips = (inputs.clips(row) for row in rows[:, None])
        if isinstance(model.f, StoredFeatures):
            model.f.adapt(clips)
        elif isinstance(model.f.backbone, MotionBackbone):
            start = StartRecord.of_layout(self.layout)
            if not (start and start.gave("f.backbone.trunk")):  # the scaler must see the weights that stay
                model.f.backbone.trunk.load(str(self.params.frame_encoder))
            model.f.backbone.adapt(map(as_pixels, clips))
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
        bags = self.inputs(examinations)

        def votes() -> Iterator[Vote]:
            for at, member in enumerate(network.members):
                with on_best_device(member):
                    for case in np.flatnonzero(shares[at]).tolist():
                        result = infer(member, bags, case)
                        found = result.outputs, result.attention, novelty_of(member, result)
                        yield Vote(at, case, *(each.cpu().numpy() for each in found))

        return self.gather(votes(), bags, examinations, shares)

    def findings(self, case: ScoredCase) -> list[Finding]:
        flags = {"refer": "Refer", "unfamiliar": "Unlike the training data"}
        values = [yes_or_no(title, case.row[name]) for name, title in flags.items() if name in case.row]
        return [Finding("Examination", [*values, Quantity("Novelty", case.row["novelty"], NO_UNITS)])]

    def illustrate(self, network: Any, examinations: Examinations, folder: Path, caption: str) -> None:
        if self.params.reads_pixels:
            draw_overlays(network.members, self.inputs(examinations), folder, caption)

    def describe(self) -> str:
        params, encoding = self.params, _describe_encoding(self.params)
        if params.augment and (params.reads_pixels or params.stores_inputs):
            encoding += params.describe_augmentation()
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


def _describe_encoding(params: EchoParams) -> str:
    if params.reads_features:
        return f"Each clip is the mean of the features of the frozen encoder {params.backbone}."
    tuning = params.describe_tuning()
    if not params.reads_pixels:
        return (
            f"Each clip is the mean of {params.frames} instances' features, from {params.backbone}, {tuning}."
        )
    frames = f"{params.frames} frames of each clip pass through"
    if params.frame_encoder:
        return (
            f"{frames} the stages of the pretrained {params.frame_encoder} down to a stride of 8, {tuning}. "
            "A convolutional head reads each frame's feature maps, and their local correlation with the next "
            "frame's. A cine's frames are taken from either end of its first principal component in turn, "
            "and a still is paired with the one most like it in its examination and view."
        )
    start = "pretrained weights" if params.weights else "random weights"
    backbone = (
        f"the {describe_network(params)}" if params.network else "a narrow " * params.narrow + params.backbone
    )
    if params.fine_tune and params.tunes:
        return f"{frames} {backbone}, from {start}, {tuning}."
    return f"{frames} {backbone}, {'trained end to end from' if params.tunes else 'frozen at'} {start}."
