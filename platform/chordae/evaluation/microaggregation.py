"""Gathers neighbouring points into groups of patients, so that a scatter plot shows nobody's own values."""

import numpy as np

from chordae.evaluation.rare_values import FEWEST_PATIENTS

MOST_GROUPS = 200


def nearby_groups(points: np.ndarray, patient: np.ndarray) -> np.ndarray | None:
    """The group of each of `points` (rows, axes), by halving along the widest axis. None for too few."""
    if len(np.unique(patient)) < FEWEST_PATIENTS:
        return None
    size, group = max(FEWEST_PATIENTS, len(points) // MOST_GROUPS), np.empty(len(points), int)
    pending, done = [np.lexsort((patient, *points.T))], 0  # sorted, so that the rows' order changes nothing
    while pending:
        rows = pending.pop()
        rows = rows[np.argsort(points[rows, points[rows].std(axis=0).argmax()], kind="stable")]
        groups = len(rows) // size
        halves = np.split(rows, [len(rows) * (groups // 2) // max(groups, 1)])
        if all(len(np.unique(patient[half])) >= FEWEST_PATIENTS for half in halves):
            pending += halves
        else:
            group[rows], done = done, done + 1
    return group
