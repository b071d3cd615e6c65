"""A number's samples: its estimates beside the truth, and each cut-off as a binary label."""

from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation.calibration import Risk
from chordae.evaluation.microaggregation import nearby_groups
from chordae.evaluation.ranks import mean_ranks
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.sample import Sample
from chordae.tasks.binary.metric_types import RiskMetric
from chordae.tasks.binary.metrics import binary_sample
from chordae.tasks.binary.sample import ROC, BinarySample
from chordae.tasks.evaluation import LabelledRows
from chordae.tasks.number.cut_offs import CutOff

GROUPS = "groups"


class NumberSample(Sample):
    """Its columns are `truth`, `predicted` and `baseline`; and `covered` and `width`, if it has intervals."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """The mean and the spread of each group of neighbouring patients, which is all that a chart shows."""
        truth, estimate = self["truth"], self["predicted"]
        points = {
            "truth": truth,
            "estimate": estimate,
            "mean": (truth + estimate) / 2,
            "error": estimate - truth,
        }
        group = nearby_groups(np.column_stack([points["mean"], points["error"]]), self.patient)
        if group is None:
            return {}
        groups = pd.DataFrame(points).groupby(group)
        return {GROUPS: groups.mean().join(groups.std().add_suffix("_sd")).assign(n=groups.size())}


class CutOffSample(BinarySample):
    """Its score only ranks the rows. It is no risk, so there is nothing to calibrate."""

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in super().tables().items() if name == ROC}


def cut_off_sample(cut_off: CutOff, number: Sample, labelled: LabelledRows) -> CutOffSample:
    estimate, rows = number["predicted"], labelled.rows
    own = replace(cut_off, label=labelled.target.name).call_column
    called = rows[own].to_numpy(bool) if own in rows else cut_off.holds(estimate)
    ranks = Risk.of_probability(mean_ranks(cut_off.towards_positive(estimate)) / (len(estimate) + 1))
    y, options = cut_off.holds(number["truth"]), labelled.model.options
    binary = binary_sample(cut_off.name, y, number.patient, {RAW: ranks}, called, options)
    metrics = [metric for metric in binary.metrics if not isinstance(metric, RiskMetric)]
    return CutOffSample(**vars(replace(binary, kind=number.kind, metrics=metrics)))
