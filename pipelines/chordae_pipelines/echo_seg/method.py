"""Joins CISR-Net to the platform's trainer and scorer."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from chordae.model.devices import on_best_device
from chordae.model.method import Examinations, Method, Output, Pictures, Tables
from chordae.model.separate import SeparateMembers
from chordae_pipelines.echo_seg.clinic.doubts import doubts_about
from chordae_pipelines.echo_seg.clinic.reading import Reading, read
from chordae_pipelines.echo_seg.clinic.tables import tables_of
from chordae_pipelines.echo_seg.clips import Clips
from chordae_pipelines.echo_seg.inference import segment
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.params import SegParams
from chordae_pipelines.echo_seg.series import Series, series_of

_TASKS = {"frequency": "frequency-aware denoising", "masked-frequency": "masked frequency modelling"}


class SegMethod(Method):
    params: SegParams
    goal, tie_break = "development_dice", "held_out_loss"

    def inputs(self, examinations: Examinations) -> Clips:
        return Clips(examinations, self.params)

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        return SeparateMembers(lambda: Segmenter(self.params), seeds)

    def adapt(
        self, network: Any, member: int, inputs: Any, examinations: Examinations, cases: np.ndarray
    ) -> None:
        if self.params.pretext:
            prefix = f"members.{member}.encoder."
            own = {
                name.removeprefix(prefix): torch.tensor(array)
                for name, array in examinations.pretrained.items()
                if name.startswith(prefix)
            }
            network.members[member].network.encoder.load_state_dict(own, strict=True)

    def stopping_error(self, output: Output) -> Tensor:
        return 1 - output.probability[:, 0]

    def figures(self, scores: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return {self.goal: float(np.nanmean(scores))}

    def tabulate(
        self, network: Any, examinations: Examinations, shares: np.ndarray, pictures: Pictures | None
    ) -> Tables:
        # Late, so that training workers import neither PyAV nor Matplotlib.
        from chordae_pipelines.echo_seg.clinic.files import read_and_write

        def readings(case: int, own: list[Series]) -> Iterator[Reading]:
            members = [network.members[at] for at in np.flatnonzero(shares[:, case])]
            for series in own:
                masks = segment(members, series)
                yield read_and_write(series, masks, pictures) if pictures else read(series, masks)

        cases = enumerate(
            zip(examinations.cohort.examinations["patient_id"], series_of(examinations), strict=True)
        )
        with on_best_device(network):
            return tables_of([(patient, list(readings(case, own))) for case, (patient, own) in cases])

    def exhibit(
        self, network: Any, examinations: Examinations, predictions: pd.DataFrame, pictures: Pictures
    ) -> None:
        from chordae_pipelines.echo_seg.clinic.gallery import draw_gallery

        with on_best_device(network):
            draw_gallery(list(network.members), examinations, predictions, pictures)

    def remarks(self, predictions: pd.DataFrame) -> list[str]:
        return doubts_about(predictions)

    def describe(self) -> str:
        params = self.params
        frames = "ED and ES" if params.supervision == "ed-es" else "labelled"
        loss = f"The loss, {params.bce_weight:g} BCE + {params.dice_weight:g} Dice, is on {frames} frames."
        tidying = " Only each mask's largest part is kept, with its holes filled." * params.largest_part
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
