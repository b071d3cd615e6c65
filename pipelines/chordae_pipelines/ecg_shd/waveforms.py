"""Prepared waveforms as the arrays that the store holds."""

from chordae.model.decoded import decoded_by
from chordae_pipelines.ecg_shd.drift_features import summarise_waveform
from chordae_pipelines.ecg_shd.params import Preparation
from chordae_pipelines.ecg_shd.preparation import prepare_file


def _describe(settings: Preparation) -> str:
    low, high = settings.amplitude_range
    return (
        "The first 10 s of each ECG were brought to 250 Hz, and the baseline, a median over 0.2 s and then "
        f"over 0.6 s, was subtracted. Gaps of up to {settings.longest_gap:g} s were bridged by a line. An "
        "ECG was excluded for a longer gap, for lasting under 10 s, for a lead that varies by less than "
        f"{settings.flat_below:g} mV, or if its largest lead spans less than {low:g} or more than {high:g} "
        "mV."
    )


WAVEFORMS = decoded_by(prepare_file, _describe, summarise_waveform)
