"""A network's outputs, which are those of its targets side by side: their truth, pooling and columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.frames import frame_of
from chordae.tasks.scores import TRUTH_PREFIX, Scores, weighted_mean
from chordae.tasks.search_goal import is_mixed, skill_figures
from chordae.tasks.task import TASKS, Target

# In the layout of every model that is trained. One that was saved without it takes the `weighted_mean` of
# its members. The prefix keeps it apart from a method's own entries.
POOLING, LOG_ODDS = "chordae.pooling", "log_odds"


def output_names(targets: Sequence[Target]) -> list[str]:
    return [output for target in targets for output in Scores.of(target).outputs]


def score_columns(targets: Sequence[Target]) -> list[str]:
    return [column for target in targets for column in Scores.of(target).score_columns]


def truth_columns(targets: Sequence[Target]) -> list[str]:
    return [Scores.of(target).truth_column for target in targets]


def reserved_prefixes() -> tuple[str, ...]:
    """A column that starts so would pass for some task's truth or score."""
    return (TRUTH_PREFIX, *filter(None, (Scores.for_kind(kind).prefix for kind in TASKS)))


def truth_matrix(targets: Sequence[Target], truth: pd.DataFrame) -> np.ndarray:
    """(cases, outputs), NaN where unknown. `truth` has a column for each target that is a label."""
    blocks = [Scores.of(target).truth_matrix(truth) for target in targets]
    return np.hstack([np.empty((len(truth), 0)), *blocks]).astype(np.float32)


def prediction_columns(targets: Sequence[Target], truth: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    """Every target's truth, and then their raw scores."""
    columns = {
        name: values
        for part, span in _spans(targets, scores)
        for name, values in part.columns(truth, scores[:, span]).items()
    }
    last = score_columns(targets)
    return frame_of({name: columns[name] for name in sorted(columns, key=last.__contains__)}, truth.index)


def postprocess_predictions(targets: Sequence[Target], table: pd.DataFrame) -> pd.DataFrame:
    """See `Scores.finished`."""
    for kind in dict.fromkeys(target.kind for target in targets):
        table = Scores.for_kind(kind).finished(table)
    return table


def pool_members(targets: Sequence[Target], members: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """From (members, cases, outputs) to (cases, outputs). A lone member's scores stay exactly as they are."""
    pooled, several = weighted_mean(members, shares), shares.max(axis=0) < 1
    for part, span in _spans(targets, members):
        pooled[several, span] = part.pool(members[:, several][..., span], shares[:, several])
    return pooled


def member_noise(
    targets: Sequence[Target], members: np.ndarray, folds: np.ndarray, trained: np.ndarray
) -> dict[str, np.ndarray]:
    """By column: see `Scores.member_noise`."""
    columns: dict[str, np.ndarray] = {}
    for part, span in _spans(targets, members):
        if names := part.noise_columns:
            columns |= zip(names, part.member_noise(members[..., span], folds, trained).T, strict=True)
    return columns


def search_metrics(targets: Sequence[Target], scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Of out-of-fold `scores` and the `truth_matrix`. Targets with the same goal are judged together."""
    by_goal, figures = defaultdict(list), dict[str, float]()
    for part, span in _spans(targets, scores):
        by_goal[part.goal].append((part, part.searched(scores[:, span]), part.searched(truth[:, span])))
    for alike in by_goal.values():
        parts, their_scores, their_truth = zip(*alike, strict=True)
        figures |= parts[0].figures(np.hstack(their_scores), np.hstack(their_truth))
    return figures | skill_figures(targets, figures) if is_mixed(targets) else figures


def _spans(targets: Sequence[Target], scores: np.ndarray) -> Iterator[tuple[Scores, slice]]:
    if (names := output_names(targets)) and scores.shape[-1] != len(names):
        raise InputError(f"the network gives {scores.shape[-1]} scores a case, but its outputs are {names}.")
    start = 0
    for part in map(Scores.of, targets):
        yield part, slice(start, start := start + len(part.outputs))
