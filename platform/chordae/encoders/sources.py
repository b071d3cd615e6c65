"""Where encoders come from, by what stands before the colon of a name.

Each library takes seconds to import, so a source names its code, and only what is needed is imported.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from chordae.core.parts import Part

if TYPE_CHECKING:
    from chordae.encoders.encoder import Encoder, Network


@dataclass(frozen=True)
class Source:
    forms: str  # of its names
    loader: "Part[Callable[[str], Encoder]]"  # (the rest of a name)
    library: str  # in the `architecture` of its networks
    builder: "Part[Callable[[Any], Network]]"  # (the rest of that): the network, without its weights


SOURCES = {
    "timm": Source(
        "a timm name",
        Part("chordae.encoders.timm_models:load_timm"),
        "timm",
        Part("chordae.encoders.timm_models:build_timm"),
    ),
    "hf": Source(
        "hf:OWNER/MODEL, hf:FOLDER",
        Part("chordae.encoders.hugging_face:load_hugging_face"),
        "transformers",
        Part("chordae.encoders.transformers_models:build_transformers"),
    ),
    "echojepa": Source(
        "echojepa:FILE",
        Part("chordae.encoders.echojepa:load_echojepa"),
        "transformers",
        Part("chordae.encoders.transformers_models:build_transformers"),
    ),
    "panecho": Source(
        "panecho:FILE",
        Part("chordae.encoders.released.panecho:load"),
        "panecho",
        Part("chordae.encoders.released.panecho:build"),
    ),
    "echoprime": Source(
        "echoprime:FILE",
        Part("chordae.encoders.released.echoprime:load"),
        "echoprime",
        Part("chordae.encoders.released.echoprime:build"),
    ),
    "ecgfounder": Source(
        "ecgfounder:FILE",
        Part("chordae.encoders.released.ecgfounder:load"),
        "ecgfounder",
        Part("chordae.encoders.released.ecgfounder:build"),
    ),
    "hubert-ecg": Source(
        "hubert-ecg:FOLDER",
        Part("chordae.encoders.released.hubert_ecg:load"),
        "hubert-ecg",
        Part("chordae.encoders.released.hubert_ecg:build"),
    ),
}


def source_of(library: str) -> Source | None:
    """The first whose networks are of this library."""
    return next((source for source in SOURCES.values() if source.library == library), None)
