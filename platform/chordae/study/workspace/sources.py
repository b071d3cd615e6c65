"""Copies a user's recordings into a workspace. The originals are only ever read."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from chordae.cohort.folders import list_files
from chordae.cohort.manifest import escapes_folder, read_manifest
from chordae.core.console import progress
from chordae.recordings.file_format import format_of
from chordae.recordings.files import files_of
from chordae.recordings.formats import POLYGONS
from chordae.tables.rewriting import with_unambiguous_numbers
from chordae.tables.table import Table
from chordae.tables.writing import write_table
from chordae.tasks.manifest import file_columns

_FOLDERS_KEPT = 4  # a polygon file tells pictures of one name apart by their folders


def files_in(source: Path) -> Iterator[Path]:
    """Of a folder, or the one file."""
    return map(source.joinpath, list_files(source)) if source.is_dir() else iter([source])


def files_of_manifest(manifest: Table, folder: Path) -> Iterator[Path]:
    """The manifest, and all that it lists."""
    yield manifest.path
    for paths in file_columns(manifest).values():
        for path in paths.dropna().unique():
            yield from files_of(folder / path)


def files_of_cohort(source: Path | Table) -> Iterator[Path]:
    """Of a data set's folder, or of a manifest."""
    if isinstance(source, Path) and source.is_dir():
        return files_in(source)
    return files_of_manifest(table := read_manifest(source), table.path.parent)


def copy_manifest(table: Table, target: Path) -> None:
    """The manifest and the files that it lists. Its own file is rewritten only if some lie elsewhere."""
    folder, moved = table.path.parent, {}
    sources: dict[Path, Path] = {}
    table.refuse(table.text("path").isna(), "path", "every row needs a file")
    columns = file_columns(table)
    label_files = {path for column, paths in columns.items() if column != "path" for path in paths.dropna()}
    kept = _FOLDERS_KEPT if any(format_of(folder / path, POLYGONS) for path in label_files) else 0
    for column, paths in columns.items():
        files = {path: files_of(folder / path) for path in paths.dropna().unique()}
        missing = paths.isin([path for path, found in files.items() if not found])
        table.refuse(missing, column, "the file does not exist. Paths are relative to the manifest")
        inside = {path: _place_inside(folder, path, kept) for path in files}
        sources |= {
            (target / inside[path]).with_name(file.name): file for path in files for file in files[path]
        }
        if any(path != new for path, new in inside.items()):
            moved[str(table.text(column).name)] = paths.map(inside)
    _copy(sources)
    if table.path.is_file() and not moved:
        compressed = table.path.suffix.lower() == ".gz"
        suffix = "".join(table.path.suffixes[-2:]) if compressed else table.path.suffix
        shutil.copyfile(table.path, target / f"manifest{suffix}")
    else:
        write_table(with_unambiguous_numbers(table, "path").assign(**moved), target / "manifest.csv")


def copy_dataset(folder: Path, target: Path) -> None:
    _copy({target / path: folder / path for path in list_files(folder)})


def _place_inside(folder: Path, path: str, folders_kept: int) -> str:
    if not escapes_folder(path):
        return path
    source = Path(os.path.normpath(folder.resolve() / path))
    # Files of one name in different folders stay apart.
    place = hashlib.sha256(bytes(source.parent)).hexdigest()[:12]
    return "/".join(["recordings", place, *source.parts[1:][-1 - folders_kept :]])


def _copy(sources: dict[Path, Path]) -> None:
    with progress("Copying recordings", len(sources)) as advance:
        for target, source in sources.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            advance()
