"""What a cluster's machines share instead of a disk: the store, and checkpoints."""

import os

from chordae.core.errors import InputError


def on_cluster() -> bool:
    return bool(os.environ.get("RAY_ADDRESS"))


def shared(part: str) -> str | None:
    """The location of this part of `CHORDAE_STORAGE`. None where the workspace keeps its own."""
    location = os.environ.get("CHORDAE_STORAGE", "")
    if not location.startswith(("s3://", "/")) and (location or on_cluster()):
        raise InputError(
            "CHORDAE_STORAGE must name storage that every node reaches: s3://BUCKET/PREFIX, or the "
            "absolute path of a folder that they all mount."
        )
    return f"{location.rstrip('/')}/{part}" if location else None
