"""Joins the ECG networks to the platform's trainer and scorer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from chordae.model.custom_network import custom_network, describe_network
from chordae.model.method import Batch, Examinations, Inputs, Layout, Method
from chordae.model.separate_members import SeparateMembers
from chordae_pipelines.ecg_shd.augmentation import augmented, describe_augmentation
from chordae_pipelines.ecg_shd.eligibility import RULES
from chordae_pipelines.ecg_shd.encoder_member import FROZEN_WIDTH, EncoderModel
from chordae_pipelines.ecg_shd.member import EcgModel
from chordae_pipelines.ecg_shd.params import EcgParams
from chordae_pipelines.ecg_shd.scoring import EcgScoring, hashes_of

if TYPE_CHECKING:
    from chordae.evaluation.recalibration import Prior

_ECGS_FOR_SCALING = 512  # over a million samples a lead


class EcgMethod(EcgScoring):
    def __init__(self, params: EcgParams, layout: Layout) -> None:
        super().__init__(params, layout)
        self.is_light = not (params.encoder or params.network)

    @staticmethod
    def layout_for(params: EcgParams, development: Examinations) -> Layout:
        is_frozen = params.encoder and not params.tunes
        return {FROZEN_WIDTH: next(iter(development.arrays.values())).shape[1]} if is_frozen else {}

    def inputs(self, examinations: Examinations) -> Inputs:
        table, hashes = examinations.cohort.examinations, hashes_of(examinations)
        tabular, labels = self._tabular(table), self.truth(examinations)

        def batch(cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
            # Read as they are needed, since a hospital's waveforms do not fit in memory.
            waveforms = [examinations.arrays[sha256] for sha256 in hashes[cases.ravel()]]
            if draws is not None and not self.params.encoder:
                waveforms = [
                    augmented(*pair, self.params)
                    for pair in zip(waveforms, draws.ravel().tolist(), strict=True)
                ]
            return {
                "waveform": torch.from_numpy(np.stack(waveforms)).unflatten(0, cases.shape),
                "tabular": torch.from_numpy(tabular[cases]),
                "labels": torch.from_numpy(labels[cases]),
            }

        return batch

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        width, features = self.joint_loss.width, len(self.params.tabular)

        def member() -> EcgModel:
            if self.params.encoder:
                return EncoderModel(self.params, self.joint_loss, self.layout)
            network = custom_network(self, lambda x, _: (len(x), width), outputs=width, tabular=features)
            return EcgModel(self.params, self.joint_loss, network)

        return SeparateMembers(member, seeds)

    def adapt(
        self,
        network: SeparateMembers,
        member: int,
        inputs: Inputs,
        examinations: Examinations,
        cases: np.ndarray,
    ) -> None:
        fitted, table = _members(network)[member], examinations.cohort.examinations.iloc[cases]
        sample = np.random.default_rng(0).permutation(cases)[:_ECGS_FOR_SCALING]
        fitted.fit_scaling(inputs, sample)
        if self.params.tabular:
            fitted.tabular.fit(self._tabular(table).T, clip=False)
        fitted.prevalence.copy_(
            torch.tensor(np.nanmean(self.truth(examinations)[cases], axis=0, dtype=float))
        )

    def priors(self, network: SeparateMembers) -> "dict[str, Prior]":
        from chordae.evaluation.recalibration import Prior  # late, since scoring needs no SciPy

        means = torch.stack([member.prevalence for member in _members(network)]).mean(dim=0)
        return {
            label: Prior(round(share, 6), 0.5 if self.params.balanced else round(share, 6))
            for label, share in self.joint_loss.prevalences(means).items()
        }

    def variations(self) -> dict[str, Method]:
        if "atrial_rate" not in self.params.tabular:
            return {}
        fill = "median" if self.params.atrial_rate_fill == "zero" else "zero"
        changed = self.params.model_copy(update={"atrial_rate_fill": fill})
        return {f"A missing atrial rate filled with {fill}": EcgMethod(changed, self.layout)}

    def imputation(self) -> str:
        zeros = [name for name in self._zero_filled if name in self.params.tabular]
        exception = f", but for {' and '.join(zeros)}, where it is 0 before scaling" if zeros else ""
        return f"A missing tabular value takes the training median{exception}."

    def describe(self) -> str:
        params = self.params
        where = "" if params.network or params.encoder else " before the linear output"
        tabular = f", joined by {', '.join(params.tabular)}{where}" if params.tabular else ""
        weights = (
            "A label's unordered classes weigh the same" if params.balanced else "Classes are not weighted"
        )
        excluded = "; ".join(RULES[name].cause for name in params.exclude) or "none beyond the signal's rules"
        kind = "A compact" if params.architecture == "compact" else "EchoNext-Mini's"
        shape = f"{sum(params.blocks)} blocks and a first width of {params.width}"
        network = f"{kind} one-dimensional ResNet, with {shape}"
        if params.network:
            network = f"The {describe_network(params)}"
        network += ", on leads that are clipped and standardised as in training"
        if params.encoder:
            network = (
                f"A linear layer on the standardised features of {params.encoder}, {params.describe_tuning()}"
            )
        return (
            f"{network}{tabular}.{describe_augmentation(params)} {weights}, and unknown labels are masked. "
            f"Exclusions: {excluded}."
        )


def _members(network: SeparateMembers) -> list[EcgModel]:
    return [member for member in network.members if isinstance(member, EcgModel)]
