"""What every ECG reader gives: twelve leads in a fixed order, in millivolts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from chordae.recordings.recording import UnreadableRecordingError

LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
MAX_FILE_BYTES = 32 * 2**20  # ten seconds at 1000 Hz take about a hundredth of this
RATES = (50, 20_000)  # Hz

# Einthoven's and Goldberger's equations, as the weights of leads I and II.
_DERIVED = {"III": (-1, 1), "aVR": (-0.5, -0.5), "aVL": (1, -0.5), "aVF": (-0.5, 1)}
MEASURED_LEADS = tuple(lead for lead in LEADS if lead not in _DERIVED)
# II, DII, ECG-II, "Lead I (Einthoven)" and MDC_ECG_LEAD_II, but neither V4R nor -aVR.
_NAME = re.compile(r"(?:(?:mdc|e[ck]g|lead)(?:-|[ _]*))*(?:d(?=i))?(i{1,3}|av[rlf]|v[1-6])(?: *[,(].*)?")
_SPELLING = {lead.casefold(): lead for lead in LEADS}
_MILLIVOLTS_IN = {
    **dict.fromkeys(("v", "volt"), 1e3),
    **dict.fromkeys(("mv", "millivolt"), 1.0),
    **dict.fromkeys(("uv", "μv", "microvolt"), 1e-3),
    **dict.fromkeys(("nv", "nanovolt"), 1e-6),
}


@dataclass(frozen=True)
class Channel:
    name: str
    values: np.ndarray  # in `unit`, and NaN where a sample is missing
    unit: str


@dataclass(frozen=True)
class Ecg:
    millivolts: np.ndarray  # float32 (12, samples) in the order of LEADS, and NaN where a sample is missing
    rate: float  # Hz
    derived: tuple[str, ...]  # the leads that were computed from I and II
    # What the file says beside its signal, as text: age, sex, the cart's measurements and its statements.
    stated: dict[str, str] = field(default_factory=dict)
    # The signal with every sample that equals the file's padding value missing, where some of those are real.
    # Ledgers and logs know an ECG by its hash, which so depends on no judgement of what is a gap.
    as_marked: np.ndarray | None = None

    @property
    def seconds(self) -> float:
        return self.millivolts.shape[1] / self.rate


def lead_named(name: str) -> str | None:
    match = _NAME.fullmatch(name.strip().casefold())
    return _SPELLING[match[1]] if match else None


def leads_among(channels: Iterable[Channel]) -> dict[str, np.ndarray]:
    """In millivolts. Leads are found by name, and any other channel is ignored."""
    found: dict[str, np.ndarray] = {}
    for channel in channels:
        if lead := lead_named(channel.name):
            if lead in found:
                raise UnreadableRecordingError(f"lead {lead} is stored twice")
            if (factor := millivolts_in(channel.unit)) is None:
                raise UnreadableRecordingError("amplitudes in no known unit of voltage")
            is_ready = factor == 1 and channel.values.dtype == float
            found[lead] = channel.values if is_ready else channel.values * factor
    return found


def check_length(samples: float, channels: int = len(LEADS)) -> None:
    """For what a header claims, at two bytes a sample."""
    if not 2 * samples * channels <= MAX_FILE_BYTES:
        raise UnreadableRecordingError("too long for a resting ECG")


def assemble(channels: Iterable[Channel], rate: float, stated: dict[str, str]) -> Ecg:
    if not RATES[0] <= rate <= RATES[1]:
        raise UnreadableRecordingError(f"a sampling rate outside {RATES[0]} to {RATES[1]:,} Hz")
    found = leads_among(channels)
    if absent := [lead for lead in MEASURED_LEADS if lead not in found]:
        raise UnreadableRecordingError(f"no lead {', '.join(absent)}")
    if len({len(values) for values in found.values()}) > 1:
        raise UnreadableRecordingError("leads of different lengths")
    if not len(found["I"]):
        raise UnreadableRecordingError("no samples")
    derived = {
        lead: one * found["I"] + two * found["II"]
        for lead, (one, two) in _DERIVED.items()
        if lead not in found
    }
    leads = found | derived
    return Ecg(np.array([leads[lead] for lead in LEADS], np.float32), rate, tuple(derived), stated)


def millivolts_in(unit: str) -> float | None:
    return _MILLIVOLTS_IN.get(unit.strip().casefold().replace("volts", "volt"))
