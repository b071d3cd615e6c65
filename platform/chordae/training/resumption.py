"""Where unfinished training and searches keep their work, until a stage's output makes it needless.

A run's folder is named by a key of its data, recipe and code, so a changed study never finds an old one.
"""

import io
import json
import re
from pathlib import Path
from typing import Any

from chordae.core.shared_storage import shared
from chordae_store import Directory, directory_at

FORMAT = "v1"


def run_directory(run_folder: Path) -> Directory:
    return _all_formats(run_folder) / FORMAT


def delete_run(run_folder: Path) -> None:
    _all_formats(run_folder).clear()


def mark_finished(study: str, *run_folders: Path) -> None:
    """A stage's output is not safe until DVC has recorded it and, in a job, published it."""
    for folder in run_folders:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / f"{study}.spent").open("a") as record:
            print(folder.name, file=record)


def delete_finished(checkpoints: Path, study: str) -> None:
    """Once the whole study is safe."""
    if (record := checkpoints / f"{study}.spent").exists():
        for name in re.findall(r"(?m)^\w[\w-]*$", record.read_text(errors="replace")):  # it may be damaged
            delete_run(checkpoints / name)
        record.unlink()


def read_json(directory: Directory, name: str) -> Any:
    """None if it is absent or damaged, and the work is then done again."""
    try:
        directory.download(name, content := io.BytesIO())
        return json.loads(content.getvalue())
    except (FileNotFoundError, ValueError):
        return None


def write_json(directory: Directory, name: str, value: object) -> None:
    directory.upload(name, io.BytesIO(json.dumps(value).encode()))


def _all_formats(run_folder: Path) -> Directory:
    """On shared storage, if there is any, under the folder's name."""
    return directory_at(shared(f"checkpoints/{run_folder.name}") or str(run_folder))
