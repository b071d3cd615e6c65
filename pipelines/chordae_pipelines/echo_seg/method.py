"""Joins CISR-Net to the platform's trainer and scorer."""

from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from chordae.model.custom_network import custom_network, describe_network
from chordae.model.inference import on_best_device
from chordae.model.method import Examinations, Layout, Pictures
from chordae.model.optional.findings import MaskFile, ScoredCase
from chordae.model.separate_members import SeparateMembers
from chordae.report.formatting import listing
from chordae.tasks.findings import Finding
from chordae.tasks.scores import Tables
from chordae_pipelines.echo_seg.clips import Clips
from chordae_pipelines.echo_seg.inference import segment
from chordae_pipelines.echo_seg.measurement.measuring import Measurement, measure
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.params import SegParams
from chordae_pipelines.echo_seg.scoring import SegScoring, measure_all
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import Structures

_TASKS = {"frequency": "frequency-aware denoising", "masked-frequency": "masked frequency modelling"}


class SegMethod(SegScoring):
    @staticmethod
    def layout_for(params: SegParams, development: Examinations) -> Layout:
        masks = development.data.masks
        return {"masks": masks.model_dump(mode="json")} if masks and masks.structures else {}

    def inputs(self, examinations: Examinations) -> Clips:
        return Clips(examinations, self.params)

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        return SeparateMembers(lambda: Segmenter(self.params, self._custom_network(), self.masks), seeds)

    def _custom_network(self) -> torch.nn.Module | None:
        if (count := len(self.masks.values)) == 1:
            return custom_network(self, lambda clips: clips.shape)
        return custom_network(
            self, lambda clips: (*clips.shape[:2], count, *clips.shape[2:]), structures=count
        )

    def adapt(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        if examinations.pretrained:
            prefix = f"members.{member}.encoder."
            weights = {
                name.removeprefix(prefix): torch.tensor(array)
                for name, array in examinations.pretrained.items()
                if name.startswith(prefix)
            }
            network.members[member].network.encoder.load_state_dict(weights, strict=True)

    def tabulate(
        self, network: Any, examinations: Examinations, shares: np.ndarray, pictures: Pictures | None
    ) -> Tables:
        # Late, so that training workers import neither PyAV nor Matplotlib.
        from chordae_pipelines.echo_seg.measurement.exports import measure_and_export

        def measured(case: int, series: Series) -> Measurement:
            members = [network.members[at] for at in np.flatnonzero(shares[:, case])]
            given = series, segment(members, series), Structures(self.masks)
            return measure_and_export(*given, pictures) if pictures else measure(*given)

        with on_best_device(network):
            return measure_all(examinations, measured)

    def draw_examples(
        self, network: Any, examinations: Examinations, predictions: pd.DataFrame, pictures: Pictures
    ) -> None:
        from chordae_pipelines.echo_seg.measurement.examples import draw_best_and_worst

        with on_best_device(network):
            draw_best_and_worst(list(network.members), examinations, predictions, pictures)

    def findings(self, case: ScoredCase) -> Iterator[Finding]:
        from chordae_pipelines.echo_seg.measurement.findings import findings_of

        return findings_of(case, Structures(self.masks))

    def mask_files(self, case: ScoredCase, pictures: Path) -> Iterator[MaskFile]:
        from chordae_pipelines.echo_seg.measurement.findings import masks_of

        return masks_of(case, Structures(self.masks), pictures)

    def describe(self) -> str:
        params = self.params
        frames = "ED and ES" if params.supervision == "ed-es" else "labelled"
        entropy = "BCE" if len(self.masks.values) == 1 else "cross-entropy"
        loss = (
            f"The loss, {params.bce_weight:g} {entropy} + {params.dice_weight:g} Dice, is on {frames} frames."
        )
        tidying = self._describe_structures()
        if params.custom_network:
            clips = f"clips of up to {params.frames} frames"
            return f"The {describe_network(params)} learnt from {clips}. {loss}{tidying}"
        if params.network == "u-net":
            return f"A U-Net of {len(params.unet_widths)} levels segments each frame alone. {loss}{tidying}"
        guidance = " and ".join(["TSG"] * params.tsg + ["STG"] * params.stg) or "neither TSG nor STG"
        task = _TASKS.get(params.pretraining, params.pretraining)
        start = (
            f"was pretrained on the training patients by {task}" if params.pretext else "started at random"
        )
        return (
            f"CISR-Net, with {guidance}, learnt from clips of up to {params.frames} frames. "
            f"Its encoder {start}. {loss}{tidying}"
        )

    def _describe_structures(self) -> str:
        names, tidied = list(self.masks.structures), self.params.largest_part
        if not names:
            return " Only each mask's largest part is kept, with its holes filled." * tidied
        solid = list(compress(names, self.params.solid_among(self.masks)))
        filled = (
            f", and only the largest part of {listing(solid)} is kept, with its holes filled" if solid else ""
        )
        return (
            f" It segments {listing(names)}, which share no pixel." + f" Specks are removed{filled}." * tidied
        )
