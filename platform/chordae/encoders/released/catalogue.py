"""What is known of each released model without loading it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from chordae.encoders.names import split_name


@dataclass(frozen=True)
class Release:
    title: str
    citation: str
    takes: Literal["ecg", "echo"]
    trained_on: str
    datasets: Mapping[str, str] = field(default_factory=dict)  # by `data.dataset`, what it has seen of that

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
        {
            "mimic-iv": "MIMIC-IV-ECG",
            "physionet-challenge": "Chapman-Shaoxing, Ningbo, CPSC, Georgia, PTB and PTB-XL",
            "ptbxl": "PTB-XL",
        },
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


def release_of(name: str) -> Release | None:
    """That which this encoder is, or was fine-tuned from."""
    source, _ = split_name(name)
    if source == "registry":
        from chordae.encoders.loading import load_encoder  # late, since it imports torch

        source = load_encoder(name).model.architecture["library"]
    return RELEASES.get(source)


def leakage_warnings(names: Iterable[str], dataset: str) -> list[str]:
    """No release says which patients it saw, so the data set's name is all there is to go by."""
    return [
        f"{release.title} was pretrained on {release.datasets[dataset]}. If this study's test patients come "
        "from there, it has probably seen their recordings, which flatters these figures."
        for release in {each.title: each for each in map(release_of, names) if each}.values()
        if dataset in release.datasets
    ]
