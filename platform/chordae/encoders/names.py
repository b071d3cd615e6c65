"""What an encoder's name says, without loading anything."""

import re
from pathlib import Path

from chordae.encoders.cut_names import whole_encoder
from chordae.encoders.sources import SOURCES

ON_HUB = "hf:"  # in place of a path, as in ecgfounder:hf:OWNER/MODEL
_HUB_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def split_name(name: str) -> tuple[str, str]:
    """The source and the rest: ("hf", "facebook/dinov2-small"). A plain name is timm's."""
    source, colon, rest = name.partition(":")
    return (source, rest) if colon else ("timm", name)


def local_weights(name: str) -> Path | None:
    """The file or folder that a name points to, whose content can change while the name does not."""
    source, rest = split_name(whole_encoder(name))
    if source == "hf":
        return local_folder(rest)
    is_local = source in SOURCES and source != "timm" and not rest.startswith(ON_HUB)
    return Path(rest).expanduser() if is_local else None


def local_folder(place: str) -> Path | None:
    """None for OWNER/MODEL, unless there is such a folder."""
    path = Path(place).expanduser()
    return path if path.is_dir() or not _HUB_REPOSITORY.fullmatch(place) else None
