"""The checks that need no label: covariates, acquisition facts, features and scores."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation.distributions import Counts, Distribution
from chordae.evaluation.drift_checks import Check
from chordae.tasks.drift_reference import Reference
from chordae.tasks.observations import ACQUISITION, COVARIATES, FEATURES, SCORES, one_per_patient

INPUTS = (COVARIATES, ACQUISITION, FEATURES, SCORES)
FEWEST_PATIENTS_NOW = 10
TOLERATED_SIZE = 0.2  # Cohen's h


def input_checks(reference: Reference, observed: pd.DataFrame, read: Collection[str]) -> Iterator[Check]:
    """`read` are the covariates that the model takes. That any other is left out harms no score."""
    patients = one_per_patient(observed)
    absent = pd.Series(np.nan, patients.index)
    for group in INPUTS:
        for name, before in reference.distributions[group].items():
            values = before.values_in(patients.get(f"{group}:{name}", absent))
            yield distribution_check(group, name, before, values)
            if group == ACQUISITION or (group == COVARIATES and name in read):
                total = before.patients + before.missing
                counts = Counts.of([before.missing], total, [len(patients) - len(values)], len(patients))
                if counts.before.any() or counts.now.any():
                    yield _strongest(group, name, ["missing"], counts, 1)


def distribution_check(
    group: str, name: str, before: Distribution, values: np.ndarray, towards: int = 0
) -> Check:
    """With `towards`, only a rise (1) or a fall (-1) of the values counts."""
    if len(values) < FEWEST_PATIENTS_NOW:
        note = f"known for fewer than {FEWEST_PATIENTS_NOW} patients" if len(values) else "not given"
        return Check(group, name, patients=len(values), note=note)
    shares = before.shares
    counts = Counts.of([each.patients for each in shares], before.patients, before.count(values), len(values))
    # As values rise, the share below each cut falls.
    check = _strongest(group, name, [each.describe() for each in shares], counts, before.candidates, -towards)
    return check if before.median is None else replace(check, medians=(before.median, np.median(values)))


def _strongest(
    group: str, name: str, shares: list[str], counts: Counts, candidates: int, towards: int = 0
) -> Check:
    """The best evidenced of the shares that moved enough to matter, or else of all, with Bonferroni's p."""
    p, sizes = counts.p(towards), counts.sizes()
    material = (towards * sizes if towards else np.abs(sizes)) >= TOLERATED_SIZE
    chosen = np.lexsort((-sizes, p, ~material))[0]
    return Check(
        group,
        name,
        f"share: {shares[chosen]}",
        counts.before[chosen] / counts.of_before,
        counts.now[chosen] / counts.of_now,
        counts.of_now,
        min(1.0, candidates * p[chosen]),
        bool(material[chosen]),
    )
