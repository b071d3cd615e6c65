"""Each member as a graph, with its clipping and scaling, and made-up ECGs to check it on."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from chordae.encoders.released.signals import describe_signal
from chordae.features.ecg_encoding import made_up_signal
from chordae.model.export import Export, Graph
from chordae.model.frozen_features import packed_encoder
from chordae.model.saved import SavedModel
from chordae.tables.writing import write_table
from chordae_pipelines.ecg_shd.exported import ENCODER, ExportedEcg
from chordae_pipelines.ecg_shd.member import EcgModel
from chordae_pipelines.ecg_shd.model import LEADS
from chordae_pipelines.ecg_shd.preparation import SAMPLES
from chordae_pipelines.ecg_shd.synthetic.heart import draw_ecg, draw_intervals
from chordae_pipelines.ecg_shd.synthetic.layout import write_record

_ECGS, _COUNTS = 5, 30.0  # the second is a lead's usual standard deviation


class _Scores(nn.Module):
    def __init__(self, member: EcgModel) -> None:
        super().__init__()
        self.member = member

    def forward(self, waveform: Tensor, tabular: Tensor | None = None) -> tuple[Tensor, Tensor]:
        batch = {"waveform": waveform, "tabular": waveform[:, 0, :0] if tabular is None else tabular}
        logits = self.member.logits(batch)
        return self.member.loss.scores(logits), logits


def export(model: SavedModel, folder: Path) -> Export:
    network: Any = model.ensemble.network
    inputs = {
        "waveform": _COUNTS * torch.randn(2, LEADS, SAMPLES, generator=torch.Generator().manual_seed(0))
    }
    about = "`waveform` is the prepared leads I, II, III, aVR, aVL, aVF and V1 to V6, in counts of 4.88 µV. "
    graphs, layout = {}, {}
    if model.ensemble.method.params.encoder:
        encoder = packed_encoder(folder)
        signal, layout[ENCODER] = made_up_signal(encoder), encoder.model.architecture["library"]
        what = f"`signal` is one ECG's twelve leads, {describe_signal(layout[ENCODER])}."
        graphs[ENCODER] = Graph(encoder.model, {"signal": signal}, ("encoded",), about=what)
        inputs = {"encoded": torch.stack([encoder.model(signal), encoder.model(-signal)])}
        about = "`encoded` is the output of the graph `encoder`, stacked by case. "
    if features := model.ensemble.method.params.tabular:
        mean = network.members[0].tabular.mean
        inputs["tabular"] = torch.stack([mean, mean * torch.nan])
        about += f"`tabular` is {', '.join(features)}, unscaled, where male is 1 and NaN takes the median. "
    about += "`scores` is one member's, (cases, outputs), before pooling and calibration."
    cases = {name: {0: "cases"} for name in inputs}
    graphs["model"] = Graph([*map(_Scores, network.members)], inputs, ("scores", "logits"), cases, about)
    libraries = ("edfio", "lxml", "pydicom", "scipy")
    return Export(graphs, ExportedEcg, libraries, layout, examples=_write_examples)


def _write_examples(folder: Path) -> None:
    rng, rows = np.random.default_rng(0), []
    for number in range(_ECGS):
        burden: dict[str, float] = defaultdict(rng.normal)
        intervals = draw_intervals(rng, burden)
        write_record(folder / f"ecg{number}", draw_ecg(rng, burden, intervals))
        rate = round(60_000 / intervals.rr)
        rows.append(
            {
                "patient_id": f"made-up-{number}",
                "path": f"ecg{number}.hea",
                "sex": ("female", "male")[number % 2],
                "age": 35 + 11 * number,
                "ventricular_rate": rate,
                "atrial_rate": rate if number else None,
                "pr_interval": intervals.pr,
                "qrs_duration": intervals.qrs if number != 1 else None,
                "qt_corrected": round(intervals.qt / np.sqrt(intervals.rr / 1000)),
                "paced": 0,
                "poor_quality": 0,
            }
        )
    write_table(pd.DataFrame(rows), folder / "manifest.csv")
