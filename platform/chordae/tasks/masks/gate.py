"""The gate for masks: Dice and HD95, in which every patient counts alike however many frames they have."""

from collections.abc import Iterator

import numpy as np

from chordae.evaluation.metric import HIGHER, LOWER
from chordae.tasks.gate import Evidence, Gate, Measure, ScoredModel
from chordae.tasks.masks.frames import SUBGROUPS
from chordae.tasks.masks.gate_params import MasksGateParams

_MOST_CAPPED = 0.2


class MasksGate(Gate):
    subgroup_columns = SUBGROUPS

    def unmet_preconditions(self, evidence: Evidence[MasksGateParams]) -> Iterator[str]:
        count, needed = evidence.challenger.rows["patient_id"].nunique(), evidence.params.min_patients
        if count < needed:
            yield f"{count} patients have a mask, and {needed} are needed"
        cap = evidence.params.hd95_cap
        for title, comparator in evidence.comparators.items():
            # Two versions that are both at the cap look alike, however far apart they are.
            if (_hd95(comparator, _unit(comparator), cap) == cap).mean() > _MOST_CAPPED:
                capped = f"over {_MOST_CAPPED:.0%} of the HD95s of {title}"
                yield f"{capped} reach gate.hd95_cap, which must be raised"

    def measures(self, evidence: Evidence[MasksGateParams], comparator: ScoredModel) -> Iterator[Measure]:
        challenger, params, mean = evidence.challenger, evidence.params, evidence.resamples.patient_mean
        name, unit, cap = self.target.name, _unit(challenger), params.hd95_cap
        dice = (challenger.rows["dice"] - comparator.rows["dice"]).to_numpy(float)
        yield Measure(
            "Dice", name, mean(dice), params.dice_margin, direction=HIGHER, max_patient_difference=1
        )
        hd95 = mean(_hd95(challenger, unit, cap) - _hd95(comparator, unit, cap))
        yield Measure(
            f"HD95 ({unit})", name, hd95, params.hd95_margin, direction=LOWER, max_patient_difference=cap
        )


def _unit(model: ScoredModel) -> str:
    return "mm" if "hd95_mm" in model.rows else "px"


def _hd95(model: ScoredModel, unit: str, cap: float) -> np.ndarray:
    """An empty mask is the worst of results, and must neither drop out of the mean nor swamp it."""
    return model.rows[f"hd95_{unit}"].fillna(cap).clip(upper=cap).to_numpy(float)
