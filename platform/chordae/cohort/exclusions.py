"""An unreadable recording is excluded by name, and too many of them stop the work."""

import pandas as pd

from chordae.errors import InputError, first_few


def describe_unreadable(source: str, paths: pd.Series, causes: pd.Series, limit: float) -> list[str]:
    """One line for each recording with a cause. Both series are indexed by the manifest's row."""
    failed = causes.notna().to_numpy()
    lines = [
        f"row {row} ({path}): {cause}"
        for (row, path), cause in zip(paths[failed].items(), causes[failed], strict=True)
    ]
    if len(lines) > limit * len(paths):
        raise InputError(
            f"{source}: {len(lines)} of {len(paths)} recordings cannot be read, above the limit of "
            f"{limit * 100:g}% (data.max_unreadable): {first_few(lines, 10)}. "
            "Replace these files, or remove their rows."
        )
    return [f"{source}, {line}" for line in lines]
