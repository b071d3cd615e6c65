"""Takes out of the reference what a search's choice of its best trial put into it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from chordae.evaluation.delong import Z
from chordae.evaluation.small_sample import auroc_score
from chordae.tasks.binary.drift_outcomes import Outcome, labelled
from chordae.tasks.observations import ACCURACY, in_group, named, one_per_patient

_OUT_OF_REACH = 4  # standard errors: a trial this far behind would not have won on other patients


def optimism(trials: Sequence[float], standard_error: float) -> float:
    """The most by which the best of these figures is expected to overstate its own trial.

    That trial is no worse than the mean of those that could have won, and had no more luck than the luckiest
    of so many independent draws, which is Blom's approximation.
    """
    behind = np.max(trials) - np.array(trials)
    rivals = behind[behind <= _OUT_OF_REACH * standard_error]
    luckiest = ndtri((len(rivals) - 0.375) / (len(rivals) + 0.25))
    return float(min(rivals.mean(), luckiest * standard_error))


def unbiased_aurocs(
    outcomes: Mapping[str, Outcome], observed: pd.DataFrame, trials: Sequence[float]
) -> dict[str, Outcome]:
    """`trials` are mean AUROCs over the outputs. The least certain output had most of the luck."""
    aurocs = {output: own.auroc for output, own in outcomes.items() if own.auroc}
    if len(trials) < 2 or not aurocs:
        return dict(outcomes)
    errors = {output: _auroc_error(labelled(observed, output).dropna(subset="raw")) for output in aurocs}
    error = float(np.mean(list(errors.values())))
    luck, lowered = optimism(trials, error) / error, dict(outcomes)
    for output, auroc in aurocs.items():
        value = round(max(auroc.value - luck * errors[output], 0), 6)
        lowered[output] = outcomes[output].model_copy(
            update={"auroc": auroc.model_copy(update={"value": value})}
        )
    return lowered


def unbiased_accuracy(observed: pd.DataFrame, trials: Sequence[float]) -> pd.DataFrame:
    """`trials` are mean Dice scores. HD95 moves by its regression on Dice."""
    patients = in_group(one_per_patient(observed), ACCURACY)
    if len(trials) < 2 or "dice" not in patients or not patients["dice"].var() > 0:
        return observed
    slopes = patients.cov()["dice"].fillna(0) / patients["dice"].var()
    lowered = in_group(observed, ACCURACY) - slopes * optimism(trials, patients["dice"].sem())
    return observed.assign(**named(ACCURACY, lowered.clip(lower=0)))


def _auroc_error(rows: pd.DataFrame) -> float:
    """From the score interval, since DeLong's vanishes for a trial that was lucky enough to make no error."""
    found = auroc_score(rows["y"].to_numpy(), rows["raw"].to_numpy(), np.arange(len(rows)))
    return max(found.value - found.lower, found.upper - found.value) / Z
