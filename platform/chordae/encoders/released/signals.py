"""Each ECG model's preprocessing, of 10 s of the leads I, II, III, aVR, aVL, aVF and V1 to V6, in mV.

An exported model runs this module, so it imports no torch.
"""

import numpy as np
from scipy import ndimage, signal

from chordae.recordings.recording import UnreadableRecordingError

_RATE, _SAMPLES, _TINY = 500, 5000, 1e-8


def _for_ecgfounder(millivolts: np.ndarray, rate: float) -> np.ndarray:
    times = np.linspace(0, millivolts.shape[1] - 1, _SAMPLES)
    leads = np.stack([np.interp(times, np.arange(len(lead)), lead) for lead in millivolts])
    leads = signal.filtfilt(*signal.iirnotch(50, Q=30, fs=_RATE), leads)
    leads = signal.filtfilt(*signal.butter(4, (0.67, 40), "bandpass", fs=_RATE), leads)
    leads = np.stack([lead - ndimage.median_filter(lead, 201, mode="constant") for lead in leads])
    return ((leads - leads.mean()) / (leads.std() + _TINY)).astype(np.float32)


def _for_hubert_ecg(millivolts: np.ndarray, rate: float) -> np.ndarray:
    band = (0.05, 47)
    if rate <= 2 * band[1]:
        raise UnreadableRecordingError(f"a sampling rate of {2 * band[1]} Hz or less")
    taps = signal.firwin(int(0.3 * rate) | 1, band, pass_zero=False, fs=rate)
    leads = signal.resample(signal.filtfilt(taps, 1, millivolts.astype(float)), _SAMPLES, axis=1)
    leads = (
        2 * (leads - leads.min(axis=1, keepdims=True)) / (np.ptp(leads, axis=1, keepdims=True) + _TINY) - 1
    )
    # The authors join the leads first, so the last filter runs from each into the next.
    return signal.decimate(leads[:, : _SAMPLES // 2].ravel(), 5).reshape(len(leads), -1).astype(np.float32)


# By encoder: from (12, samples) and their rate, to float32 (12, samples).
SIGNALS = {"ecgfounder": _for_ecgfounder, "hubert-ecg": _for_hubert_ecg}
_DESCRIPTIONS = {
    "ecgfounder": "brought to 500 Hz, and filtered by a notch at 50 Hz and a band-pass of 0.67 to 40 Hz. A "
    "median over 0.4 s was subtracted, and all leads were standardised as one",
    "hubert-ecg": "filtered by a band-pass of 0.05 to 47 Hz, and each lead was scaled from -1 to 1. The "
    "first 5 s of the leads were laid end to end, at 100 Hz",
}


def describe_signal(source: str) -> str:
    """Words that follow "were", for an encoder's name that starts with this."""
    return _DESCRIPTIONS.get(source, "prepared as the authors of the pretrained encoder did")
