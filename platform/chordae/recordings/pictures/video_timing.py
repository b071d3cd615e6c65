"""Puts a video's stored frames on a steady clock, as a player shows them."""

import numpy as np

_FASTEST_RATE = 120  # a second. Frames that come closer than this now and then came in a burst
_SAME_TIME = 1e-9  # seconds
_JITTER = 1.75  # a gap under this many times the shortest is still one tick


def ticks_held(times: np.ndarray, end: float) -> tuple[np.ndarray, float | None]:
    """For how many ticks each frame is shown, at least one, and the ticks in a second, if the times tell.

    `times` are the frames' starts in order, and `end` is the last frame's, in seconds.
    """
    gaps = np.diff(times)
    if not gaps.any():
        return np.ones(len(times), int), None
    held = np.ones(len(gaps)) if np.ptp(gaps) < _SAME_TIME else _ticks_in(gaps)
    rate = held.sum() / gaps.sum()
    return np.append(held, max(round((end - times[-1]) * rate), 1)).astype(int), round(float(rate), 9)


def _ticks_in(gaps: np.ndarray) -> np.ndarray:
    spaced = gaps[gaps > 0]
    floor = min(np.median(spaced), 1 / _FASTEST_RATE)
    shortest = max(np.quantile(spaced, 0.1, method="lower"), floor)
    tick = max(spaced[spaced < _JITTER * shortest].mean(), floor)
    held = (gaps / tick).round().clip(1)
    drift = np.cumsum(held * gaps.sum() / held.sum() - gaps)
    if np.abs(drift).max() <= tick:
        return held
    # The rate changes by other than whole ticks, so each frame takes the tick nearest to its time.
    return np.diff((gaps.cumsum() / shortest).round(), prepend=0).clip(1)
