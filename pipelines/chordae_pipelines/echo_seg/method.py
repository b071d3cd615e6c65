"""Joins the networks to the platform's trainer and scorer."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from chordae.model.custom_network import custom_network
from chordae.model.lending import on_best_device
from chordae.model.method import Examinations, Layout, Pictures
from chordae.model.optional.findings import MaskFile, ScoredCase
from chordae.model.separate_members import SeparateMembers
from chordae.model.start_record import START
from chordae.tasks.findings import Finding
from chordae.tasks.scores import Tables
from chordae_pipelines.echo_seg.clips import Clips
from chordae_pipelines.echo_seg.description import describe
from chordae_pipelines.echo_seg.inference import segment
from chordae_pipelines.echo_seg.measurement.measuring import Measurement, measure
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.network.from_monai import MonaiNet
from chordae_pipelines.echo_seg.network.pretrained import PretrainedNet, encoder_layout
from chordae_pipelines.echo_seg.params import SegParams
from chordae_pipelines.echo_seg.scoring import SegScoring, measure_all
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import Structures


class SegMethod(SegScoring):
    @staticmethod
    def layout_for(params: SegParams, development: Examinations) -> Layout:
        masks = development.data.masks
        layout: Layout = {"masks": masks.model_dump(mode="json")} if masks and masks.structures else {}
        if params.network == "pretrained" or params.is_monai:
            layout["size"] = development.arrays[development.cohort.recordings["sha256"].iloc[0]].shape[1]
        if params.network == "pretrained":
            layout["encoder"] = encoder_layout(params, layout["size"])
        return layout

    def inputs(self, examinations: Examinations) -> Clips:
        return Clips(examinations, self.params)

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        return SeparateMembers(lambda: Segmenter(self.params, self._network(), self.masks), seeds)

    def _network(self) -> torch.nn.Module | None:
        """Nothing for the paper's networks, which need no layout."""
        params, count = self.params, len(self.masks.values)
        if params.network == "pretrained":
            return PretrainedNet(params, self.layout["encoder"], self.layout["size"], count)
        if params.is_monai:
            return MonaiNet(params.network, self.layout["size"], count)
        if count == 1:
            return custom_network(self, lambda clips: clips.shape)
        return custom_network(
            self, lambda clips: (*clips.shape[:2], count, *clips.shape[2:]), structures=count
        )

    def adapt(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        if self.params.network == "pretrained":
            network.members[member].network.load_published()
            if inputs.length == 1:  # lone frames would leave its weights at random, for a video to meet
                network.members[member].network.decoder.silence_context()
        elif examinations.pretrained:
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
        return describe(self.params, self.masks, warm=START in self.layout)
