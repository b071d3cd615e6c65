"""What `chordae manifest` says of the manifest that it built, and of all that it left out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from chordae.cohort.joining import Joined
from chordae.core.errors import first_few


def summarise_join(joined: Joined, folder: Path, labels: Path) -> Iterator[str]:
    rows = joined.manifest
    yield f"Recordings: {len(rows):,}"
    yield f"Patients: {rows['patient_id'].nunique():,}"
    if "exam_id" in rows:
        yield f"Examinations: {rows['exam_id'].nunique():,}"
    if "view" in rows:
        yield f"Views: {_counts(rows['view'].fillna('unknown'))}"
    if others := joined.not_recordings:
        yield f"Not recordings: {_counts(path.suffix.lower() or 'no suffix' for path in others)}"
    if joined.masks:
        yield f"Left out, as masks ({len(joined.masks):,}): {first_few(joined.masks)}"
    yield from joined.remarks
    for title, lines in (
        (f"Left out, with no row in {labels}", joined.recordings_without_row),
        (f"Left out, with no recording in {folder}", joined.rows_without_recording),
        ("Near misses", joined.hints),
    ):
        if lines:
            yield f"\n{title} ({len(lines):,}):\n  " + "\n  ".join(lines)


def _counts(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in sorted(Counter(names).items()))
