"""Where each recording's predicted masks go, as NIfTI in its own geometry."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from chordae.model.method import Pictures
from chordae.recordings.writing import mask_writer_for
from chordae_pipelines.echo_seg.measurement.tables import recording_name
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import Structures

_MASKS = "masks.nii.gz"


def mask_file(recording: Any, pictures: Path) -> Path:
    """Its folder is named after the file, in characters that are safe anywhere, and after its content."""
    stem = PurePosixPath(recording.path.removesuffix(".gz")).stem
    return pictures / f"{re.sub(r'[^A-Za-z0-9_-]', '_', stem)[:80]}-{recording_name(recording)}" / _MASKS


def folder_for(recording: Any, pictures: Pictures) -> Path:
    folder = mask_file(recording, pictures.folder).parent
    folder.mkdir(exist_ok=True)
    return folder


def as_written(
    series: Series, label_maps: Iterable[np.ndarray], structures: Structures, pictures: Pictures
) -> Iterator[np.ndarray]:
    """The same label maps, each written as it goes by."""
    label_maps = iter(label_maps)
    for recording in series.recordings:
        source, file = pictures.sources / recording.path, folder_for(recording, pictures) / _MASKS
        with mask_writer_for(source, file, series.spacing) as write:
            for labels in islice(label_maps, int(recording.frames)):
                write(structures.file_values[labels])
                yield labels
