"""echo-seg as an export runs it, through the graphs of `graphs.py`. It writes masks, and draws nothing."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from chordae.model.export import ExportedMethod, Graphs
from chordae.model.method import Examinations, Pictures
from chordae.tasks.scores import Tables
from chordae_pipelines.echo_seg.grey_frames import decode
from chordae_pipelines.echo_seg.label_maps import chunks_of, labelled
from chordae_pipelines.echo_seg.measurement.mask_files import as_written
from chordae_pipelines.echo_seg.measurement.measuring import Measurement, measure
from chordae_pipelines.echo_seg.params import Preparation
from chordae_pipelines.echo_seg.scoring import SegScoring, measure_all
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import Structures


class ExportedSeg(SegScoring, ExportedMethod):
    thread_safe = True

    def preparer(self, graphs: Graphs, settings: Preparation) -> Callable[[Path], np.ndarray]:
        return partial(decode, preparation=settings)

    def tabulate(
        self, network: Graphs, examinations: Examinations, shares: np.ndarray, pictures: Pictures | None
    ) -> Tables:
        structures = Structures(self.masks)

        def measured(case: int, series: Series) -> Measurement:
            label_maps = self._segment(network, len(shares), series)
            if pictures:
                label_maps = as_written(series, label_maps, structures, pictures)
            return measure(series, label_maps, structures)

        return measure_all(examinations, measured)

    def _segment(self, graphs: Graphs, members: int, series: Series) -> Iterator[np.ndarray]:
        picture, structures = np.zeros(series.shape, np.uint8), self.masks
        for pixels, kept in chunks_of(series, self.layout["reach"]):
            each = (graphs.run(f"model-{at}", pixels=pixels)["probabilities"][kept] for at in range(members))
            for probabilities in np.mean(list(each), axis=0):
                masks = graphs.run("enlarge", probabilities=probabilities, picture=picture)["masks"]
                yield labelled(masks, self.params, structures)
