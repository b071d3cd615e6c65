"""Which stills of an examination the temporal head relates, as end-diastole to end-systole."""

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
    pixels = stills.reshape(len(stills), -1).astype(float)
    pixels -= pixels.mean(axis=1, keepdims=True)
    pixels /= np.linalg.norm(pixels, axis=1, keepdims=True).clip(min=1)
    likeness = pixels @ pixels.T
    np.fill_diagonal(likeness, -np.inf)
    return likeness.argmax(axis=1)
