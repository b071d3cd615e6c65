"""Opens the mask of a recording, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chordae.recordings.file_format import first_match, start_of
from chordae.recordings.formats import MASKS, PICTURES, POLYGONS
from chordae.recordings.masks.picture_index import PictureIndex
from chordae.recordings.masks.polygon_files import read_polygon_file, segments_of
from chordae.recordings.masks.segments import Picture, Segments
from chordae.recordings.masks.two_levels import TwoLevels
from chordae.recordings.reading import open_recording
from chordae.recordings.recording import Recording, UnreadableRecordingError


class MaskFiles:
    """Those of one cohort. A polygon file may serve thousands of recordings, and is parsed once."""

    def __init__(self) -> None:
        self._parsed: dict[Path, PictureIndex | str] = {}  # or why it cannot be

    @contextmanager
    def open(self, path: Path, picture: Picture | None) -> Iterator[Segments | Recording]:
        """Without the picture, the file must be of only one."""
        start = b"" if path in self._parsed else start_of(path)
        found = first_match((*MASKS, *PICTURES), start)
        if path in self._parsed or found in POLYGONS:
            index = self._index(path)
            yield segments_of(index.drawing_of(picture), index.file.names, picture)
        elif found and found in MASKS:
            yield found.read(path, picture)
        else:
            with open_recording(path) as label_map:
                yield TwoLevels(label_map) if found and found.name == "JPEG" else label_map

    def _index(self, path: Path) -> PictureIndex:
        if path not in self._parsed:
            try:
                self._parsed[path] = PictureIndex(read_polygon_file(path), path)
            except UnreadableRecordingError as error:
                self._parsed[path] = str(error)
        if isinstance(index := self._parsed[path], str):
            raise UnreadableRecordingError(index)
        return index
