"""What an encoder's name says, without loading anything."""

import re
from pathlib import Path

_HUB_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def split_name(name: str) -> tuple[str, str]:
    """The source and the rest: ("hf", "facebook/dinov2-small"). A plain name is timm's."""
    source, colon, rest = name.partition(":")
    return (source, rest) if colon else ("timm", name)


def local_weights(name: str) -> Path | None:
    """The file or folder that a name points to, whose content can change while the name does not."""
    source, rest = split_name(name)
    path = Path(rest).expanduser()
    if source == "echojepa" or (source == "hf" and (path.is_dir() or not _HUB_REPOSITORY.fullmatch(rest))):
        return path
    return None
