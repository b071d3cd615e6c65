"""An unreadable recording is excluded by name, and too many of them stop the work."""

import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.recordings.recording import NotAScan


def faults(causes: pd.Series) -> pd.Series:
    """`causes`, empty where the file is sound but is no scan, such as a Doppler trace."""
    return causes.mask(causes.isin(list(NotAScan))) if causes.count() else causes


def describe_unreadable(source: str, paths: pd.Series, causes: pd.Series, limit: float) -> list[str]:
    """One line for each recording with a cause. Both series are indexed by the manifest's row."""
    lines, failed = _lines(paths, causes), _lines(paths, faults(causes))
    if len(failed) > limit * len(paths):
        raise InputError(
            f"{source}: {len(failed)} of {len(paths)} recordings cannot be read, above the limit of "
            f"{limit * 100:g}% (data.max_unreadable): {first_few(failed, 10)}. "
            "Replace these files, or remove their rows."
        )
    if lines and len(lines) == len(paths):
        raise InputError(
            f"{source}: every recording is excluded: {first_few(lines, 10)}. List two-dimensional scans."
        )
    return [f"{source}, {line}" for line in lines]


def _lines(paths: pd.Series, causes: pd.Series) -> list[str]:
    excluded = causes.notna().to_numpy()
    return [
        f"row {row} ({path}): {cause}"
        for (row, path), cause in zip(paths[excluded].items(), causes[excluded], strict=True)
    ]
