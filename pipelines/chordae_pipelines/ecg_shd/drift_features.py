"""A prepared ECG in the terms in which carts, filters and electrode placements differ."""

import numpy as np

from chordae.recordings.ecg.leads import LEADS
from chordae_pipelines.ecg_shd.preparation import MILLIVOLTS_A_COUNT, RATE

_BANDS = ((0, 5), (5, 15), (15, 40), (40, 49), (49, 61), (61, 125))  # Hz; the fifth holds mains hum


def summarise_waveform(counts: np.ndarray) -> dict[str, float]:
    """`counts` is (12, samples), with no baseline."""
    millivolts = counts.astype(float) * MILLIVOLTS_A_COUNT
    squares = np.square(millivolts)
    amplitudes = np.sqrt(squares.mean(axis=1))
    # From -1 to 1: which side of the baseline a lead's energy lies on. Swapped electrodes turn it over.
    polarities = (np.sign(millivolts) * squares).sum(axis=1) / squares.sum(axis=1).clip(min=1e-12)
    power = np.square(np.abs(np.fft.rfft(millivolts))).sum(axis=0)
    hertz, total = np.fft.rfftfreq(counts.shape[1], 1 / RATE), max(power.sum(), 1e-12)
    return {
        **{f"amplitude of {lead} (mV)": value for lead, value in zip(LEADS, amplitudes, strict=True)},
        **{f"polarity of {lead}": value for lead, value in zip(LEADS, polarities, strict=True)},
        **{
            f"power at {low} to {high} Hz (%)": 100 * power[(low <= hertz) & (hertz < high)].sum() / total
            for low, high in _BANDS
        },
    }
