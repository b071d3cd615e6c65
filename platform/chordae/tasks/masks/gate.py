"""The gate for masks: Dice and HD95, in which every patient counts alike however many frames they have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chordae.evaluation.gate_bounds import OfRows
from chordae.evaluation.metric import HIGHER, LOWER
from chordae.tasks.gate import Evidence, Gate, Measure, ScoredModel
from chordae.tasks.masks.frames import SUBGROUPS, facing, is_judged, of_structure
from chordae.tasks.masks.gate_params import MasksGateParams
from chordae.tasks.masks.params import MASK
from chordae.tasks.masks.scores import ABSENT

_MOST_CAPPED = 0.2


class MasksGate(Gate):
    subgroup_columns = SUBGROUPS

    def unmet_preconditions(self, evidence: Evidence[MasksGateParams]) -> Iterator[str]:
        rows, name, needed = evidence.challenger.rows, self.target.name, evidence.params.min_patients
        held = of_structure(rows, name) & (rows.get(ABSENT, 0) == 0)
        if (count := rows["patient_id"][held].nunique()) < needed:
            yield f"{count} patients have a mask{self._of_structure}, and {needed} are needed"
        cap = evidence.params.hd95_cap
        for title, comparator in evidence.comparators.items():
            # Two versions that are both at the cap look alike, however far apart they are.
            capped = _hd95(comparator.rows[is_judged(comparator.rows, name)], _unit(comparator), cap) == cap
            if capped.sum() > _MOST_CAPPED * len(capped):
                which = f"over {_MOST_CAPPED:.0%} of the HD95s{self._of_structure} of {title}"
                yield f"{which} reach gate.hd95_cap, which must be raised"

    def measures(self, evidence: Evidence[MasksGateParams], comparator: ScoredModel) -> Iterator[Measure]:
        challenger, params, name = evidence.challenger, evidence.params, self.target.name
        ours, theirs = facing(challenger.rows, comparator.rows), facing(comparator.rows, challenger.rows)
        unit, cap, judged = _unit(challenger), params.hd95_cap, is_judged(ours, name).to_numpy()

        def mean(differences: np.ndarray) -> OfRows:
            of_rows = evidence.resamples.patient_mean(differences)
            return lambda rows: of_rows(rows & judged)

        # Measures of one name are averaged, and one structure's gain must not hide another's loss.
        own = self._of_structure if evidence.is_primary(self.target) else ""
        dice = mean((ours["dice"] - theirs["dice"]).to_numpy(float))
        yield Measure(
            f"Dice{own}", name, dice, params.dice_margin, direction=HIGHER, max_patient_difference=1
        )
        hd95 = mean(_hd95(ours, unit, cap) - _hd95(theirs, unit, cap))
        yield Measure(
            f"HD95 ({unit}){own}", name, hd95, params.hd95_margin, direction=LOWER, max_patient_difference=cap
        )

    @property
    def _of_structure(self) -> str:
        return "" if self.target.name == MASK else f" for {self.target.name}"


def _unit(model: ScoredModel) -> str:
    return "mm" if "hd95_mm" in model.rows else "px"


def _hd95(rows: pd.DataFrame, unit: str, cap: float) -> np.ndarray:
    """An empty mask is the worst of results, and must neither drop out of the mean nor swamp it."""
    return rows[f"hd95_{unit}"].fillna(cap).clip(upper=cap).to_numpy(float)
