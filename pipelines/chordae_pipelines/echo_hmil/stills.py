"""Which stills, or frames of a cine, the temporal head relates, as end-diastole to end-systole."""

import numpy as np
import pandas as pd

from chordae_pipelines.echo_hmil.views import view_names


def related_groups(recordings: pd.DataFrame) -> pd.Series:
    """A number for each examination's stills of one view, or of none. A cine has -1.

    A phase at the end of a view's name, as in `4CH ED`, does not make it another view.
    """
    views = view_names(recordings).str.replace(r"[\W_]+e[ds]$", "", regex=True)
    groups = recordings.groupby([recordings["exam_id"], views], dropna=False).ngroup()
    return groups.where(recordings["frames"] == 1, -1)


def is_lone_still(recordings: pd.DataFrame) -> pd.Series:
    groups = related_groups(recordings)
    return (groups >= 0) & ~groups.duplicated(keep=False)


def most_alike(stills: np.ndarray) -> np.ndarray:
    """For each, the place of the other whose pixels correlate best with its own. A lone still has itself."""
    likeness = _likeness(stills)
    np.fill_diagonal(likeness, -np.inf)
    return likeness.argmax(axis=1)


def opposite_phases(frames: np.ndarray, count: int) -> np.ndarray:
    """The places of `count` frames, from either end of the heartbeat in turn, and the farthest apart first.

    The first principal component of a cine follows its beat. Frames that were evenly spaced in time would
    move by as much as the cine's length and the heart rate happen to give.
    """
    centring = np.eye(len(frames)) - 1 / len(frames)
    order = np.linalg.eigh(centring @ _likeness(frames) @ centring).eigenvectors[:, -1].argsort()
    order = order if order[0] < order[-1] else order[::-1]  # an eigenvector's sign is arbitrary
    return np.resize(np.column_stack([order, order[::-1]]).ravel()[: len(frames)], count)


def _likeness(frames: np.ndarray) -> np.ndarray:
    pixels = frames.reshape(len(frames), -1).astype(float)
    pixels -= pixels.mean(axis=1, keepdims=True)
    pixels /= np.linalg.norm(pixels, axis=1, keepdims=True).clip(min=1)
    return pixels @ pixels.T
