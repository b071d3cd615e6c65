"""`--label` for a study whose labels lie in files, where it names what to read from them."""

from collections.abc import Mapping, Sequence
from typing import Any

from chordae.tables.table import Table
from chordae.tasks.data import Data
from chordae.tasks.labels import FileLabels, Labels, file_label_kinds


def file_label_sections(table: Table, options: Sequence[str]) -> dict[str, Any]:
    """Of `data`, for a manifest that lists such files. Empty if any `--label` names one of its columns."""
    if any(table.find(option) or table.find(option.rpartition(":")[0]) for option in options):
        return {}
    return {kind: {} for kind, labels in file_label_kinds().items() if labels.found_in(table)}


def declare_file_labels(
    section: dict[str, Any], options: Sequence[str], known: Mapping[str, str]
) -> Sequence[str]:
    """Writes the options into a `data` section that has its labels in files. Gives those that are left."""
    for kind, labels in file_label_kinds().items():
        if options and kind in section:
            section[kind] = dict(section[kind])  # a preset has it on one line, which would now be too long
            labels.declare(section[kind], options, known)
            return ()
    return options


def describe_file_labels(data: Data) -> list[str]:
    return [
        line
        for labels in map(Labels.of, data.targets[:1])
        if isinstance(labels, FileLabels)
        for line in labels.describe()
    ]
