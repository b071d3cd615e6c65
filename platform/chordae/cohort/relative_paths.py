"""Where the paths in a new manifest start."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from chordae.core.errors import InputError


def paths_from(out: Path | None, folder: Path, inputs: Iterable[Path]) -> PurePosixPath:
    """The way to `folder` from the manifest `out`, or from the current folder for one that is not written."""
    target = out and out.resolve()
    if target and target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{out}: the manifest would overwrite one of its inputs. Choose another --out.")
    # Both ends are resolved, since `..` in a linked folder leads somewhere else than it seems to.
    return PurePosixPath(os.path.relpath(folder.resolve(), (out.parent if out else Path()).resolve()))
