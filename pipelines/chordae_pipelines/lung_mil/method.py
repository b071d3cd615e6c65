"""Joins the lung-mil network to the platform's trainer and scorer."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from chordae.evaluation.rare_values import POOLED, POOLING, shared_values
from chordae.model.custom_network import custom_network, describe_network
from chordae.model.inference import score_in_batches
from chordae.model.method import Batch, Examinations, Inputs, Layout
from chordae.model.optional.explanations import MemberScores
from chordae.model.optional.warnings import MEDIAN_IMPUTATION
from chordae.model.separate_members import seeded
from chordae_pipelines.lung_mil.bags import Bags
from chordae_pipelines.lung_mil.clinical import ClinicalModel, Ridge, select_greedily
from chordae_pipelines.lung_mil.explanations import attention_of, selection_shares
from chordae_pipelines.lung_mil.inputs import clinical_matrix, column_owners, levels_of
from chordae_pipelines.lung_mil.model import CustomHead, ImageHead, LungNetwork
from chordae_pipelines.lung_mil.params import LungParams
from chordae_pipelines.lung_mil.scoring import LungScoring, attention_tables, patients_of

_RIDGE = "a linear model with a ridge penalty and the label’s own loss, on"


class LungMethod(LungScoring):
    def __init__(self, params: LungParams, layout: Layout) -> None:
        super().__init__(params, layout)
        self.needs_gradients = params.inputs != "clinical"
        self.stacks_members = not params.custom_network

    @staticmethod
    def layout_for(params: LungParams, development: Examinations) -> Layout:
        cohort = development.cohort
        first = cohort.recordings["sha256"].iloc[0]
        return {
            "width": development.arrays[first].shape[1] if params.representation else 0,
            "sites": shared_values(cohort.recordings["view"], patients_of(development)),
            "clinical": levels_of(cohort.examinations, params.covariates(development.data)),
        }

    def inputs(self, examinations: Examinations) -> Inputs:
        bags = Bags.of(examinations, self.sites) if self.width else None
        by_case = {"labels": torch.tensor(self.truth(examinations))}
        if self.levels:
            by_case["clinical"] = torch.tensor(clinical_matrix(examinations.cohort.examinations, self.levels))

        def batch(cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
            rows = {name: values[cases.copy()] for name, values in by_case.items()}
            return rows | bags.batch(cases) if bags else rows

        return batch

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
        return LungNetwork(params, self.joint_loss, images, clinical)

    def adapt(
        self, network: LungNetwork, member: int, inputs: Inputs, examinations: Examinations, cases: np.ndarray
    ) -> None:
        training = inputs(cases[None])
        if network.images:
            network.images.normaliser.adapt(member, training["features"][training["mask"]])
        if network.clinical:
            values, truth = training["clinical"][0], training["labels"][0].numpy()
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
        tables = {}
        if isinstance(network.images, ImageHead):
            bags = Bags.of(examinations, self.sites)
            tables = attention_tables(examinations, attention_of(network.images, bags, examinations, shares))
        if network.clinical and self.params.select:
            tables["selection"] = selection_shares(network.clinical, column_owners(self.levels))
        return MemberScores(score_in_batches(self, network, examinations, len(shares)), tables=tables)

    def imputation(self) -> str:
        pooled = any(POOLED in (levels or ()) for levels in self.levels.values())
        return MEDIAN_IMPUTATION + f" {POOLING}" * pooled

    def describe(self) -> str:
        params = self.params
        head = "masked attention pooling " + (
            "between two MLPs" if params.head == "baseline" else "to a linear layer"
        )
        images = (
            f"Features of the frozen encoder {params.encoder}, averaged over each recording, pass through "
            f"the normaliser '{params.normaliser}', an additive site embedding and "
            f"{f'the {describe_network(params)}' if params.network else head}."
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
