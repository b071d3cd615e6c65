"""Joins the lung-mil network to the platform's trainer and scorer."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np
import torch

from chordae.evaluation.rare_values import POOLED, POOLING, shared_values
from chordae.model.custom_network import custom_network, describe_network
from chordae.model.lending import on_best_device
from chordae.model.method import Examinations, Inputs, Layout
from chordae.model.optional.explanations import MemberScores
from chordae.model.optional.warnings import MEDIAN_IMPUTATION
from chordae.model.separate_members import seeded
from chordae_pipelines.lung_mil.bags import Bags, FrameBags, LungInputs
from chordae_pipelines.lung_mil.clinical import ClinicalModel, Ridge, select_greedily
from chordae_pipelines.lung_mil.explanations import scores_and_attention, selection_shares
from chordae_pipelines.lung_mil.inputs import clinical_matrix, column_owners, levels_of
from chordae_pipelines.lung_mil.model import CustomHead, ImageHead, LungNetwork
from chordae_pipelines.lung_mil.params import LungParams
from chordae_pipelines.lung_mil.scoring import LungScoring, attention_tables, patients_of
from chordae_pipelines.lung_mil.tuned_encoders import TunedEncoders

_RIDGE = "a linear model with a ridge penalty and the label’s own loss, on"
_SCALING_CASES = 200  # enough for a normaliser, where each must first be encoded


class LungMethod(LungScoring):
    layout_modules: ClassVar = {"sites": "site_embedding"}

    def __init__(self, params: LungParams, layout: Layout) -> None:
        super().__init__(params, layout)
        self.needs_gradients = params.inputs != "clinical"
        self.stacks_members = not (params.custom_network or self.tunes)
        if self.tunes:
            self.cases_at_once = 1

    @staticmethod
    def layout_for(params: LungParams, development: Examinations) -> Layout:
        cohort = development.cohort
        first, width = cohort.recordings["sha256"].iloc[0], 0
        if params.representation:
            width = development.encoder.width if development.encoder else development.arrays[first].shape[1]
        return {
            "width": width,
            "sites": shared_values(cohort.recordings["view"], patients_of(development)),
            "clinical": levels_of(cohort.examinations, params.covariates(development.data)),
        }

    def inputs(self, examinations: Examinations) -> Inputs:
        bags = (
            (FrameBags if self.tunes else Bags)(examinations, self.sites, self.params) if self.width else None
        )
        by_case = {"labels": torch.tensor(self.truth(examinations))}
        if self.levels:
            by_case["clinical"] = torch.tensor(clinical_matrix(examinations.cohort.examinations, self.levels))
        return LungInputs(by_case, bags)

    def network(self, seeds: Sequence[int]) -> LungNetwork:
        params, outputs, columns = self.params, self.joint_loss.width, len(column_owners(self.levels))
        images: ImageHead | CustomHead | None = None
        if params.custom_network:
            build = partial(
                custom_network, self, lambda x, _: (len(x), outputs), width=self.width, outputs=outputs
            )
            images = CustomHead(params, seeded(build, seeds), self.width, len(self.sites))
        elif self.width:
            fused = columns if params.inputs == "early" else 0
            images = ImageHead(params, seeds, self.width, len(self.sites), fused, outputs)
        clinical = ClinicalModel(len(seeds), columns, outputs) if columns else None
        encoders = TunedEncoders(params, self.layout, seeds) if self.tunes else None
        return LungNetwork(params, self.joint_loss, images, clinical, encoders, len(seeds))

    def adapt(
        self, network: LungNetwork, member: int, inputs: Inputs, examinations: Examinations, cases: np.ndarray
    ) -> None:
        assert isinstance(inputs, LungInputs)
        own = inputs.rows(cases)
        network.adapt_loss(member, own["labels"])
        if network.images:
            network.images.normaliser.adapt(member, _first_features(network, member, inputs, cases))
        if network.clinical:
            values, truth = own["clinical"], own["labels"].numpy()
            x = network.clinical.adapt_scaling(member, values)
            ridge = Ridge(self.joint_loss, self.params.clinical_penalty)
            if self.params.select:
                patients = examinations.cohort.examinations["patient_id"].to_numpy()[cases]
                kept = select_greedily(
                    x, truth, patients, column_owners(self.levels), self.params.select, ridge
                )
                x = network.clinical.adapt_scaling(member, values * torch.from_numpy(kept))
            network.clinical.adapt_regression(member, x, truth, ridge)

    def explain(self, network: LungNetwork, examinations: Examinations, shares: np.ndarray) -> MemberScores:
        inputs = self.inputs(examinations)
        with on_best_device(network):
            scores, attention = scores_and_attention(
                network, inputs, examinations, shares, self.cases_at_once
            )
        tables = attention_tables(examinations, attention) if isinstance(network.images, ImageHead) else {}
        if network.clinical and self.params.select:
            tables["selection"] = selection_shares(network.clinical, column_owners(self.levels))
        return MemberScores(scores, tables=tables)

    def imputation(self) -> str:
        pooled = any(POOLED in (levels or ()) for levels in self.levels.values())
        return MEDIAN_IMPUTATION + f" {POOLING}" * pooled

    def describe(self) -> str:
        params = self.params
        head = "masked attention pooling " + (
            "between two MLPs" if params.head == "baseline" else "to a linear layer"
        )
        head += f", under a ridge penalty of {params.penalty:g}" if params.penalty else ""
        images = (
            f"Features of {_describe_encoder(params)}, averaged over each recording, pass through "
            f"the normaliser '{params.normaliser}', an additive site embedding and "
            f"{f'the {describe_network(params)}' if params.network else head}."
            + " In its loss, a label’s unordered classes weigh the same." * params.balanced
            + f" Each step draws up to {params.tuned_frames} frames or clips of a recording." * self.tunes
            + params.describe_augmentation()
        )
        variables = ", ".join(self.levels)
        if params.select:
            variables = f"at most {params.select} of {variables}, selected greedily inside each fold"
        return {
            "images": images,
            "clinical": f"{_RIDGE.capitalize()} {variables}.",
            "average": f"{images} That score is averaged with {_RIDGE} {variables}.",
            "early": f"{images} The last layer also takes {variables}.",
        }[params.inputs]


@torch.no_grad()
def _first_features(network: LungNetwork, member: int, inputs: LungInputs, cases: np.ndarray) -> torch.Tensor:
    """(recordings, width): those of a member's training cases, before its encoder has learnt."""
    if not network.encoders:
        assert inputs.bags
        return inputs.bags.features_of(cases)
    batches = (inputs(np.array([[case]])) for case in cases[:: -(-len(cases) // _SCALING_CASES)])
    return torch.cat(
        [network.encoders.of_member(member, each["frames"], each["real"])[0, 0] for each in batches]
    )


def _describe_encoder(params: LungParams) -> str:
    if params.tunes:
        return f"the encoder {params.encoder}, {params.describe_tuning()}"
    by_depth = " (for a published image encoder, from before its last layer, in three depth bands)"
    return f"the frozen encoder {params.encoder}" + by_depth * (params.features == "depth_bands")
