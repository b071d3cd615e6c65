"""What is known of each released model without loading it."""

from dataclasses import dataclass
from typing import Literal

from chordae.encoders.names import split_name


@dataclass(frozen=True)
class Release:
    title: str
    citation: str
    takes: Literal["ecg", "echo"]
    trained_on: str
    datasets: tuple[str, ...] = ()  # the values of `data.dataset` whose patients it has seen

    def describe(self) -> str:
        return f"{self.title} ({self.citation}) was pretrained on {self.trained_on}."


RELEASES = {
    "ecgfounder": Release(
        "ECGFounder",
        "Li et al., NEJM AI 2025",
        "ecg",
        "over 10 million ECGs of the Harvard-Emory ECG Database",
    ),
    "hubert-ecg": Release(
        "HuBERT-ECG",
        "Coppola et al., medRxiv 2024",
        "ecg",
        "9.1 million ECGs of CODE, MIMIC-IV-ECG, PTB, PTB-XL, Chapman-Shaoxing, Ningbo, CPSC, Georgia, Hefei "
        "and Shandong Provincial Hospital",
        ("mimic-iv", "physionet-challenge", "ptbxl"),
    ),
    "panecho": Release(
        "PanEcho",
        "Holste et al., JAMA 2025",
        "echo",
        "about a million videos of Yale New Haven Health System",
    ),
    "echoprime": Release(
        "EchoPrime",
        "Vukadinovic et al., Nature 2026",
        "echo",
        "12 million videos of Cedars-Sinai Medical Center",
    ),
}


def release_of(name: str | None) -> Release | None:
    return RELEASES.get(split_name(name or "")[0])
