"""What echo-seg does around its network in scoring. An exported model does the same, with no torch."""

from collections.abc import Callable

import pandas as pd

from chordae.model.method import Examinations, Method
from chordae.tasks.masks.params import Masks
from chordae.tasks.scores import Tables
from chordae_pipelines.echo_seg.measurement.measuring import Measurement
from chordae_pipelines.echo_seg.measurement.tables import tables_of
from chordae_pipelines.echo_seg.measurement.warnings import measurement_warnings
from chordae_pipelines.echo_seg.params import SegParams
from chordae_pipelines.echo_seg.series import Series, series_of


class SegScoring(Method):
    params: SegParams

    @property
    def masks(self) -> Masks:
        return Masks(**self.layout.get("masks", {}))

    def prediction_warnings(self, predictions: pd.DataFrame) -> list[str]:
        return measurement_warnings(predictions)


def measure_all(examinations: Examinations, measured: Callable[[int, Series], Measurement]) -> Tables:
    """`measured` takes an examination's position, and one of its series."""
    cases = zip(examinations.cohort.examinations["patient_id"], series_of(examinations), strict=True)
    return tables_of(
        [(patient, [measured(case, series) for series in runs]) for case, (patient, runs) in enumerate(cases)]
    )
