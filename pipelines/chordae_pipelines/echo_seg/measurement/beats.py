"""End diastole and end systole, from the cavity's area in each frame."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_PROMINENCE = 0.5  # of the area's range
_NEARLY_FULL = 0.05
_SHORTEST_SMOOTHED = 12  # frames


@dataclass(frozen=True)
class Beat:
    ed: int
    es: int
    beats: int  # whole contractions in the video; with none, these are its largest and smallest frames


def typical_beat(areas: np.ndarray) -> Beat | None:
    """The contraction of median depth, since a long video's extremes would flatter its ejection fraction.

    Frames with an empty mask are passed over.
    """
    frames = np.flatnonzero(areas)
    if len(frames) < 2:
        return None
    raw = areas[frames].astype(float)
    medians = np.median(sliding_window_view(np.pad(raw, 1, "edge"), 3), axis=1)
    smooth = medians if len(raw) >= _SHORTEST_SMOOTHED else raw
    low, high = np.percentile(smooth, [10, 90])  # so that a few shadowed frames do not dwarf every beat
    prominence = _PROMINENCE * (high - low)
    peaks, troughs = (prominent_peaks(sign * smooth, prominence) for sign in (1, -1))
    if smooth[0] >= smooth.max() - _NEARLY_FULL * (high - low):  # as in a loop that an R wave triggered
        peaks = np.insert(peaks, 0, smooth[: min([*troughs, *peaks, len(smooth)])].argmax())
    following = dict(zip(np.searchsorted(troughs, peaks).tolist(), peaks.tolist(), strict=True))
    whole = [(peak, troughs[at]) for at, peak in following.items() if at < len(troughs)]
    pairs = [
        (_extreme(raw, smooth, ed, 1), _extreme(raw, smooth, es, -1))
        for ed, es in whole or [(int(smooth.argmax()), int(smooth.argmin()))]
    ]
    ed, es = sorted(pairs, key=lambda pair: raw[pair[1]] / raw[pair[0]])[(len(pairs) - 1) // 2]
    return Beat(int(frames[ed]), int(frames[es]), len(whole))


def prominent_peaks(values: np.ndarray, prominence: float) -> np.ndarray:
    """As `scipy.signal.find_peaks`, which an exported model lacks. A plateau's peak is its middle."""
    changes = np.flatnonzero(np.diff(values))
    rises = values[changes + 1] > values[changes]
    peaks = ((changes[:-1] + 1 + changes[1:]) // 2)[rises[:-1] & ~rises[1:]]

    def fall(side: np.ndarray) -> float:
        """From the first value, before any is higher."""
        return side[0] - side[np.maximum.accumulate(side) == side[0]].min()

    return np.array([at for at in peaks if min(fall(values[at:]), fall(values[at::-1])) >= prominence], int)


def _extreme(raw: np.ndarray, smooth: np.ndarray, at: int, sign: int) -> int:
    """The median flattens a true extreme, which is taken back unless it stands out like a stray frame."""
    near = np.arange(max(at - 2, 0), min(at + 3, len(raw)))
    near = near[abs(raw - smooth)[near] <= 0.15 * np.ptp(smooth)]
    return near[(sign * raw[near]).argmax()] if len(near) else at


def jitter(areas: np.ndarray) -> float:
    """How far a frame's area lies from the mean of its two neighbours', as a share of the mean area."""
    if len(areas) < 3 or not areas.any():
        return np.nan
    return float(abs(np.diff(areas.astype(float), 2)).mean() / 2 / areas.mean())


def largest_jump(areas: np.ndarray) -> float:
    """Between two frames in a row that have a mask, as a share of the larger area."""
    found = areas[areas > 0]
    return float((abs(np.diff(found)) / np.maximum(found[1:], found[:-1])).max(initial=0))
