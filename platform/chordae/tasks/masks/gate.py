"""The gate for masks: Dice and HD95, in which every patient counts alike however many frames they have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chordae.evaluation.gate_bounds import Figure, Resamples
from chordae.evaluation.subgroups import SMALLEST_GROUP
from chordae.tasks.gate import Evidence
from chordae.tasks.gate_checks import Check, Guard, guarded, non_inferior, out_of_reach

_MOST_CAPPED = 0.2


def shortfalls(contest: Evidence) -> Iterator[str]:
    count, needed = contest.challenger.rows["patient_id"].nunique(), contest.policy.min_patients
    if count < needed:
        yield f"{count} patients have a mask, and {needed} are needed"
    for title, rival in contest.rivals.items():
        # Two versions that are both at the cap look alike, however far apart they are.
        distances, cap = rival.rows[_distance(rival.rows)], contest.policy.hd95_cap
        if (_capped(distances, cap) == cap).mean() > _MOST_CAPPED:
            yield f"over {_MOST_CAPPED:.0%} of the HD95s of {title} reach gate.hd95_cap, which must be raised"


def checks(contest: Evidence, level: float) -> list[Check]:
    policy, own = contest.policy, contest.challenger.rows
    resamples, everyone = Resamples.of(own["patient_id"], policy.bootstrap, policy.seed), own.index.notna()
    distance = _distance(own)
    required, guards = [], []
    for title, rival in contest.rivals.items():
        dice = own["dice"] - rival.rows["dice"]
        hd95 = _capped(own[distance], policy.hd95_cap) - _capped(rival.rows[distance], policy.hd95_cap)
        for metric, change, margin, span, sign in (
            ("Dice", dice.to_numpy(float), policy.dice_margin, 1, 1),
            (f"HD95 ({distance[-2:]})", hd95.to_numpy(float), policy.hd95_margin, policy.hd95_cap, -1),
        ):
            overall = _mean_patient(resamples, everyone, change, span)
            assert overall, "shortfalls() found too few patients"
            required.append(non_inferior(f"{metric} against {title}", overall, margin, level, sign))
            required += out_of_reach(overall, margin, level)
            guards += [
                Guard(
                    f"{metric}{where} against {title}",
                    _mean_patient(resamples, rows, change),
                    margin,
                    0,
                    sign,
                )
                for where, rows in contest.subgroups()
            ]
    return list(dict.fromkeys(required)) + guarded(guards, policy.alpha)


def _distance(rows: pd.DataFrame) -> str:
    return "hd95_mm" if "hd95_mm" in rows else "hd95_px"


def _capped(distance: pd.Series, cap: float) -> pd.Series:
    """An empty mask is the worst of results, and must neither drop out of the mean nor swamp it."""
    return distance.fillna(cap).clip(upper=cap)


def _mean_patient(
    resamples: Resamples, rows: np.ndarray, values: np.ndarray, span: float = 0
) -> Figure | None:
    frames = np.bincount(resamples.patient, rows)
    if (patients := int(np.count_nonzero(frames))) < SMALLEST_GROUP:
        return None
    weights = 1 / np.maximum(frames, 1)[resamples.patient]
    return Figure.of(resamples.mean(rows, values, weights), patients, span / patients)
