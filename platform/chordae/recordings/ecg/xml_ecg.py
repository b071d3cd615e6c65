"""What the readers of ECGs in XML share."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import read_xml

MAX_XML_BYTES = 4 * 2**20  # a 15-lead export at 1000 Hz takes about a quarter of this


@contextmanager
def xml_ecg(path: Path, root_tag: str, name: str) -> Iterator[Element]:
    """The root. In the block, text that is not the number or the Base64 that it should be is damage."""
    root = read_xml(path, MAX_XML_BYTES)
    if root.tag != root_tag:
        raise UnreadableRecordingError(f"XML that is not a {name} resting ECG")
    try:
        with np.errstate(all="raise", under="ignore"):
            yield root
    except (ValueError, ArithmeticError):
        raise UnreadableRecordingError(f"malformed {name} waveform") from None


def number(text: str) -> float:
    """Windows programs write the decimal comma of their language."""
    if not np.isfinite(value := float(text.replace(",", "."))):
        raise ValueError("not a number")
    return value


def from_base64(text: str) -> bytes:
    return base64.b64decode("".join(text.split()), validate=True)


def from_digits(text: str) -> np.ndarray:
    """Numbers between commas or spaces."""
    return np.asarray_chkfinite(np.fromiter(map(float, text.replace(",", " ").split()), float))


def of_length(samples: np.ndarray, stated: str | int) -> np.ndarray:
    if len(samples) != int(stated or len(samples)):
        raise UnreadableRecordingError("a lead with another number of samples than it states")
    return samples
