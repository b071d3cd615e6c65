"""From an ECG to what the network reads, before clipping and scaling: 10 s at 250 Hz with no baseline."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from chordae.recordings.array_rows import array_file_of, read_row
from chordae.recordings.ecg.leads import LEADS, Ecg
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.recording import UnreadableRecordingError
from chordae_pipelines.ecg_shd import constants
from chordae_pipelines.ecg_shd.median import running_median
from chordae_pipelines.ecg_shd.params import Preparation

SECONDS, RATE = 10, 250
SAMPLES = SECONDS * RATE
MILLIVOLTS_A_COUNT = 0.00488  # the GE MUSE count, in which the released constants are given
BASELINE_WINDOWS = (51, 151)  # samples: the first removes QRS complexes and P waves, the second T waves


def prepare_file(path: Path, settings: Preparation) -> np.ndarray:
    return from_benchmark(read_row(path)) if array_file_of(path) else prepare(read_ecg(path), settings)


def prepare(ecg: Ecg, settings: Preparation) -> np.ndarray:
    """Float32 (12, 2500), in MUSE counts."""
    millivolts = _checked(ecg, settings)
    counts = np.ascontiguousarray(_at_model_rate(millivolts, ecg.rate) / MILLIVOLTS_A_COUNT, np.float32)
    baseline = counts
    for window in BASELINE_WINDOWS:
        baseline = running_median(baseline, window)
    return counts - baseline


def from_benchmark(row: np.ndarray) -> np.ndarray:
    """EchoNext's arrays are prepared already. Only their scaling is undone, since a model applies its own."""
    if row.shape != (1, SAMPLES, len(LEADS)) or row.dtype.kind != "f":
        raise UnreadableRecordingError(f"not a prepared waveform of shape (1, {SAMPLES}, {len(LEADS)})")
    if not np.isfinite(row).all():
        raise UnreadableRecordingError("missing samples in a prepared waveform")
    return np.ascontiguousarray((row[0] * constants.LEAD_SCALE + constants.LEAD_MEAN).T, np.float32)


def read_signal(path: Path, settings: Preparation) -> tuple[np.ndarray, float]:
    """For an encoder's own preprocessing: the first 10 s in mV, and their rate."""
    if array_file_of(path):
        return from_benchmark(read_row(path)) * MILLIVOLTS_A_COUNT, RATE
    ecg = read_ecg(path)
    return _checked(ecg, settings), ecg.rate


def _checked(ecg: Ecg, settings: Preparation) -> np.ndarray:
    needed = round(SECONDS * ecg.rate)
    if ecg.millivolts.shape[1] < needed:
        raise UnreadableRecordingError(f"shorter than {SECONDS} s")
    millivolts = _bridge_gaps(ecg.millivolts[:, :needed], ecg.rate, settings.longest_gap)
    _check_amplitudes(millivolts, settings)
    return millivolts


def _bridge_gaps(millivolts: np.ndarray, rate: float, longest: float) -> np.ndarray:
    if (finite := np.isfinite(millivolts)).all():
        return millivolts
    missing, bridged = ~finite, millivolts.copy()
    for lead in np.flatnonzero(missing.any(axis=1)):
        present, samples = np.flatnonzero(~missing[lead]), missing.shape[1]
        if np.diff(present, prepend=-1, append=samples).max() - 1 > longest * rate or not len(present):
            raise UnreadableRecordingError(f"a lead with more than {longest:g} s of missing samples in a row")
        if len(present) < 0.9 * samples:
            raise UnreadableRecordingError("a lead with more than a tenth of its samples missing")
        bridged[lead] = np.interp(np.arange(samples), present, millivolts[lead, present])
    return bridged


def _check_amplitudes(millivolts: np.ndarray, settings: Preparation) -> None:
    swings, (low, high) = np.ptp(millivolts, axis=1), settings.amplitude_range
    if not low <= swings.max() <= high:
        raise UnreadableRecordingError(f"an implausible amplitude, outside {low:g} to {high:g} mV")
    if swings.min() < settings.flat_below:
        raise UnreadableRecordingError("a flat lead")


def _at_model_rate(millivolts: np.ndarray, rate: float) -> np.ndarray:
    """The authors keep every second sample of 500 Hz, unfiltered, so other rates go by way of 500 Hz."""
    if rate == RATE:
        return millivolts
    if rate != 2 * RATE:
        from scipy.signal import resample_poly  # slow to import

        ratio = Fraction(2 * SAMPLES, millivolts.shape[1])
        millivolts = resample_poly(millivolts, ratio.numerator, ratio.denominator, axis=1, padtype="line")
    return millivolts[:, ::2]
