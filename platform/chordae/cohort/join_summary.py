"""What `chordae manifest` says of the manifest that it built, and of all that it left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.joining import Joined
from chordae.core.errors import first_few
from chordae.recordings.not_read import count_not_read


def summarise_join(joined: Joined, folder: Path, labels: Path) -> Iterator[str]:
    masks = [f"Left out, as masks ({len(joined.masks):,}): {first_few(joined.masks)}"] * bool(joined.masks)
    lists = {
        f"Left out, with no row in {labels}": joined.recordings_without_row,
        f"Left out, with no recording in {folder}": joined.rows_without_recording,
        "Near misses": joined.hints,
    }
    return summarise(joined.manifest, folder, joined.not_recordings, [*masks, *joined.remarks], lists)


def summarise(
    rows: pd.DataFrame,
    folder: Path,
    others: Sequence[PurePosixPath],
    remarks: Sequence[str],
    lists: Mapping[str, list[str]],
) -> Iterator[str]:
    yield f"Recordings: {len(rows):,}"
    yield f"Patients: {rows['patient_id'].nunique():,}"
    if "exam_id" in rows:
        yield f"Examinations: {rows['exam_id'].nunique():,}"
    if "view" in rows:
        yield f"Views: {counted(rows['view'].fillna('unknown'))}"
    if others:
        yield f"Not recordings: {counted(path.suffix.lower() or 'no suffix' for path in others)}"
        yield from count_not_read(folder / path for path in others)
    yield from remarks
    for title, lines in lists.items():
        if lines:
            yield f"\n{title} ({len(lines):,}):\n  " + "\n  ".join(lines)


def counted(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in sorted(Counter(names).items()))
