"""Gives each group of a split its figures and intervals, all from the same resamples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chordae.core.forks import can_fork, map_in_forks
from chordae.core.resources import usable_cores
from chordae.evaluation.cross_validation import CrossValidated
from chordae.evaluation.folds import Folds
from chordae.evaluation.names import ALL
from chordae.evaluation.resampling import Bootstrap, MetricValues
from chordae.evaluation.results import Group, Result
from chordae.evaluation.sample import Sample

FEWEST_IN_A_FORK = 3  # samples. Each fork draws the resamples again, and a few samples share out unevenly


@dataclass(frozen=True)
class Groups:
    """Those of one sample: its whole split, and each subgroup."""

    sample: Sample
    folds: Folds | None
    rows: dict[Group, np.ndarray]  # row numbers in the sample

    @property
    def judged(self) -> Sample | CrossValidated:
        return CrossValidated(self.sample, self.folds) if self.folds else self.sample


def estimated(
    wanted: Sequence[Groups], counted: Mapping[Group, Result], bootstrap: Bootstrap
) -> dict[Group, Result]:
    """The `counted` results of these groups, filled in."""
    # Intervals are many short calls of NumPy, at which threads would only take turns.
    forks = min(usable_cores(), len(wanted) // FEWEST_IN_A_FORK) if bootstrap.is_large and can_fork() else 1
    if forks < 2:
        return _estimated_here(wanted, counted, bootstrap)

    def of_share(fork: int) -> dict[Group, Result]:
        share = wanted[fork * len(wanted) // forks : (fork + 1) * len(wanted) // forks]
        found = _estimated_here(share, counted, replace(bootstrap, threaded=False))
        return {group: replace(each, metrics={}) for group, each in found.items()}  # lambdas do not pickle

    shares = map_in_forks(of_share, range(forks))
    return {g: replace(each, metrics=counted[g].metrics) for share in shares for g, each in share.items()}


def _estimated_here(
    wanted: Sequence[Groups], counted: Mapping[Group, Result], bootstrap: Bootstrap
) -> dict[Group, Result]:
    statistics = [groups.judged.statistic_of_groups(list(groups.rows.values())) for groups in wanted]

    def of_all(counts: np.ndarray) -> list[MetricValues]:
        return [figures for statistic in statistics for figures in statistic(counts)]

    parts = ((group, groups.judged.take(rows)) for groups in wanted for group, rows in groups.rows.items())
    figures, results = (bootstrap.observed_jointly(of_all), bootstrap.resampled_jointly(of_all)), {}
    for (group, part), observed, resampled in zip(parts, *figures, strict=True):
        result = replace(counted[group], estimates=part.estimates(observed, resampled))
        if group.subgroup == ALL:
            result = replace(result, tables=part.tables())
            if isinstance(part, CrossValidated):
                result = replace(result, folds=part.by_fold(result.headline))
        results[group] = part.described(result)
    return results
