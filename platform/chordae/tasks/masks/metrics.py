"""A segmentation's metrics. Each is a mean over frames of the predictions' column of that name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from chordae.evaluation.comparison import Pair
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.means import Means
from chordae.evaluation.metric import HIGHER, LOWER, POSITIVE, SHARE, Metric
from chordae.evaluation.overlap import DISTANCES, OVERLAPS
from chordae.evaluation.resampling import BootstrapWeights
from chordae.evaluation.results import Result
from chordae.evaluation.sample import Sample
from chordae.evaluation.small_sample import bounded_mean_interval
from chordae.tables.header import normalise_name
from chordae.tables.table import Table
from chordae.tasks.evaluation import LabelledRows
from chordae.tasks.masks.comparison import frame_pair
from chordae.tasks.masks.frames import (
    NO_PENALTY,
    SUBGROUPS,
    WHERE_SEGMENTED,
    facing,
    is_judged,
    parse_frames,
    unpenalised,
)
from chordae.tasks.masks.params import MASK
from chordae.tasks.masks.scores import FRAME_KEYS, STRUCTURE
from chordae.tasks.metrics import Metrics
from chordae.tasks.task import Target

FAILURE_RATE = "failure_rate"


def _mean(name: str, title: str, direction: int, limits: tuple[float, float], **options: Any) -> Metric:
    def interval(sample: Sample, _: float, resampled: np.ndarray) -> Estimate:
        if np.isnan(sample[name]).any():
            return Estimate(note=NO_PENALTY)
        found = Means(sample.patient, {name: sample[name]}).estimate(name, resampled)[0]
        return found.mapped(lambda value: float(np.clip(value, *limits)))

    return Metric(
        name,
        title,
        direction,
        lambda s, w: w.mean(s[name]),
        interval,
        compared=True,
        limits=limits,
        **options,
    )


def _where_segmented(metric: Metric) -> Metric:
    """The mean without the empty predictions, for a group in which one of them has no penalty."""

    def formula(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
        segmented = sample["failed"] == 0
        return weights.total(np.where(segmented, sample[metric.name], 0)) / weights.total(segmented)

    def interval(sample: Sample, value: float, resampled: np.ndarray) -> Estimate | None:
        rest = sample.take(sample["failed"] == 0)
        if not np.isnan(sample[metric.name]).any() or len(np.unique(rest.patient)) < 2:
            return None
        return replace(metric.interval(rest, value, resampled) or Estimate(), rows=len(rest.patient))

    return Metric(
        metric.name + WHERE_SEGMENTED,
        metric.title,
        LOWER,
        formula,
        interval,
        in_report=False,
        limits=POSITIVE,
    )


class MasksSample(Sample):
    def described(self, result: Result) -> Result:
        """Its events are the failures."""
        return replace(result, events=int(self["failed"].sum()))


class MasksMetrics(Metrics):
    metrics = (
        *(_mean(name, title, HIGHER, SHARE, key=name == "dice") for name, (title, _) in OVERLAPS.items()),
        *(
            _mean(f"{name}_{unit}", f"{title}, {words}", LOWER, POSITIVE, digits=2, key=name == "hd95")
            for unit, words in {"mm": "mm", "px": "pixels"}.items()
            for name, (title, _) in DISTANCES.items()
        ),
        Metric(
            FAILURE_RATE,
            "Failure rate",
            LOWER,
            None,
            lambda s, *_: bounded_mean_interval(s["failed"], s.patient),
            limits=SHARE,
        ),
    )
    columns_needed = "dice, for masks"
    default_subgroups = SUBGROUPS
    reports_one_patient = True

    @classmethod
    def find_targets(cls, kind: str, labels: Sequence[str], columns: Sequence[str]) -> list[Target]:
        return [Target(MASK, kind)] if not labels and "dice" in map(normalise_name, columns) else []

    def parse(self, table: Table) -> dict[str, pd.Series]:
        return parse_frames(table)

    @classmethod
    def refuse_duplicates(cls, table: Table, parsed: pd.DataFrame) -> None:
        if "frame" in parsed or "phase" in parsed:
            table.refuse(
                parsed.filter([*FRAME_KEYS, "variant"]).duplicated(keep=False),
                "patient_id",
                "a duplicate frame; keep one row of each, "
                "or tell them apart by exam_id, view, phase, frame or structure",
            )

    def truth(self, rows: pd.DataFrame) -> pd.Series:
        return pd.Series(True, rows.index, name="dice").where(is_judged(rows, self.target.name))

    def divided(self, rows: pd.DataFrame) -> list[Target]:
        if STRUCTURE not in rows or rows["dice"].isna().all():
            return [self.target]
        return [replace(self.target, name=name) for name in rows[STRUCTURE][rows["dice"].notna()].unique()]

    def unknown(self, rows: pd.DataFrame) -> int:
        """Every frame in the table has a mask."""
        return 0

    @classmethod
    def cases(cls, rows: pd.DataFrame) -> int:
        return int(rows[STRUCTURE].value_counts().max()) if STRUCTURE in rows and len(rows) else len(rows)

    def beside(self, rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        return facing(rows, other)

    def samples(self, labelled: LabelledRows) -> list[Sample]:
        rows = labelled.rows
        means = [metric for metric in self.metrics if metric.formula and metric.name in rows]
        partial = [_where_segmented(metric) for metric in means if metric.name in unpenalised(rows)]
        metrics = [*means, *(metric for metric in self.metrics if not metric.formula), *partial]
        columns = {name: rows[name].to_numpy(float) for name in ["failed", *(each.name for each in means)]}
        return [MasksSample(self.target.kind, self.target.name, metrics, labelled.patient, columns)]

    def pairs(self, a: LabelledRows, b: LabelledRows) -> list[Pair]:
        return [frame_pair(*self.samples(a), *self.samples(b), names=(a.model.name, b.model.name))]
