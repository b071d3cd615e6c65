"""A rival's calls as they would be if it kept its promise of sensitivity."""

from dataclasses import replace
from math import ceil

from chordae.evaluation.discrimination import ROUNDING
from chordae.tasks.calibrators import operating_points
from chordae.tasks.gate import ScoredModel


def at_its_target(rival: ScoredModel, challenger: ScoredModel) -> ScoredModel:
    """Specificity that a rival bought by missing its target must not bar a challenger that reaches it.

    Each threshold is lowered until it finds the target's share of the cases, or the challenger's if fewer.
    """
    operating, ours = dict(rival.operating), operating_points(challenger.operating)
    for label, point in operating_points(rival.operating).items():
        cases = rival.rows[f"y_{label}"].isin([1]).to_numpy(bool)
        if label in ours:
            found = ours[label].decide(challenger.rows[f"p_{label}"][cases]).sum()
            needed = min(ceil(point.sensitivity * cases.sum() - ROUNDING), int(found))
            highest = rival.rows[f"p_{label}"][cases].nlargest(needed)
            operating[label] = replace(point, threshold=min([point.threshold, *highest]))
    return replace(rival, operating=operating)
