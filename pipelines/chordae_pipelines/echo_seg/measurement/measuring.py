"""All that is measured of one series, as its masks go by."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from chordae.evaluation.overlap import frame_metrics
from chordae.tasks.masks.annotations import ED, ES
from chordae.tasks.masks.scores import ABSENT
from chordae_pipelines.echo_seg.measurement.beats import Beat, jitter, typical_beat
from chordae_pipelines.echo_seg.measurement.cardiac_function import Contraction, chambers_in
from chordae_pipelines.echo_seg.measurement.simpson import Discs, atrial_discs, discs_of
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import LONE, Structures


@dataclass(frozen=True)
class Measurement:
    series: Series
    structures: Structures
    areas_of: dict[str, np.ndarray]  # pixels, by structure or union and then by frame
    metrics: dict[tuple[int, str], dict[str, float]]  # by labelled frame, and structure or union
    beat: Beat | None
    contraction: Contraction | None

    @property
    def areas(self) -> np.ndarray:
        """Of the cavity, or else of the first structure."""
        return self.areas_of[self.structures.leading]

    @property
    def jitter(self) -> float:
        return jitter(self.areas)


class _Chambers(NamedTuple):
    cavity: Discs | None
    atrium: Discs | None


def measure(series: Series, label_maps: Iterable[np.ndarray], structures: Structures = LONE) -> Measurement:
    areas = {name: np.zeros(len(series), int) for name in structures.params.parts}
    chambers, metrics = [], {}
    for frame, labels in enumerate(label_maps):
        chambers.append(_chambers(labels, series, structures))
        truth = series.annotation.labels(frame) if frame in series.annotation.edges else None
        for name in areas:
            mask = structures.mask(labels, name)
            areas[name][frame] = np.count_nonzero(mask)
            if truth is not None:
                reference = structures.mask(truth, name)
                metrics[frame, name] = frame_metrics(mask, reference, series.spacing)
                metrics[frame, name][ABSENT] = int(not reference.any())
    beat = _beat(series, areas[structures.cavity]) if structures.cavity else None
    contraction = _contraction(series, chambers[beat.ed], chambers[beat.es]) if beat else None
    return Measurement(series, structures, areas, metrics, beat, contraction)


def reference_contraction(series: Series, structures: Structures = LONE) -> Contraction | None:
    """By the same method, from the labelled ED and ES frames."""
    chambers = [
        _chambers(series.annotation.labels(frame), series, structures) for frame in series.beat() or ()
    ]
    return _contraction(series, *chambers) if chambers else None


def _beat(series: Series, areas: np.ndarray) -> Beat | None:
    """A video's own ED and ES are always found, as they must be in use. Stills come with theirs."""
    if series.is_video:
        return typical_beat(areas)
    return Beat(0, 1, 0) if [series.phase(0), series.phase(1)] == [ED, ES] and areas.all() else None


def _chambers(labels: np.ndarray, series: Series, structures: Structures) -> _Chambers:
    if not structures.cavity or not (cavity := structures.mask(labels, structures.cavity)).any():
        return _Chambers(None, None)
    if not structures.atrium or not (atrium := structures.mask(labels, structures.atrium)).any():
        return _Chambers(discs_of(cavity, series.pixel), None)
    return _Chambers(discs_of(cavity, series.pixel), atrial_discs(atrium, cavity, series.pixel))


def _contraction(series: Series, ed: _Chambers, es: _Chambers) -> Contraction | None:
    view = series.first.view
    chambers = chambers_in(view) if pd.notna(view) else None
    if not (ed.cavity and es.cavity) or (pd.notna(view) and not chambers):
        return None
    return Contraction(chambers, ed.cavity, es.cavity, in_mm=bool(series.spacing), atrium=es.atrium)
