"""All that is measured of one series, as its masks go by."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chordae.evaluation.overlap import frame_metrics
from chordae.tasks.masks.annotations import ED, ES
from chordae_pipelines.echo_seg.measurement.beats import Beat, jitter, typical_beat
from chordae_pipelines.echo_seg.measurement.cardiac_function import Contraction, chambers_in
from chordae_pipelines.echo_seg.measurement.simpson import Discs, discs_of
from chordae_pipelines.echo_seg.series import Series


@dataclass(frozen=True)
class Measurement:
    series: Series
    areas: np.ndarray  # pixels, by frame
    metrics: dict[int, dict[str, float]]  # by labelled frame
    beat: Beat | None
    contraction: Contraction | None

    @property
    def jitter(self) -> float:
        return jitter(self.areas)


def measure(series: Series, masks: Iterable[np.ndarray]) -> Measurement:
    areas, discs, metrics = np.zeros(len(series), int), {}, {}
    for frame, mask in enumerate(masks):
        areas[frame] = np.count_nonzero(mask)
        if areas[frame]:
            discs[frame] = discs_of(mask, series.pixel)
        if frame in series.annotation.edges:
            metrics[frame] = frame_metrics(mask, series.annotation.mask(frame), series.spacing)
    # A video's own ED and ES are always found, as they must be in use. Stills come with theirs.
    stated = Beat(0, 1, 0) if [series.phase(0), series.phase(1)] == [ED, ES] and areas.all() else None
    beat = typical_beat(areas) if series.is_video else stated
    contraction = _contraction(series, discs.__getitem__, beat.ed, beat.es) if beat else None
    return Measurement(series, areas, metrics, beat, contraction)


def reference_contraction(series: Series) -> Contraction | None:
    """By the same method, from the labelled ED and ES frames."""
    beat = series.beat()
    return beat and _contraction(
        series, lambda frame: discs_of(series.annotation.mask(frame), series.pixel), *beat
    )


def _contraction(series: Series, discs: Callable[[int], Discs], ed: int, es: int) -> Contraction | None:
    view = series.first.view
    chambers = chambers_in(view) if pd.notna(view) else None
    if pd.notna(view) and not chambers:
        return None
    return Contraction(chambers, discs(ed), discs(es), in_mm=bool(series.spacing))
