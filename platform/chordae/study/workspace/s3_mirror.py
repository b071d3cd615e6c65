"""A source on S3, copied to this machine, since adapters and decoders read files."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from chordae.cohort.manifest import escapes_folder
from chordae.core.console import progress
from chordae.core.errors import InputError
from chordae_store import directory_at, unfinished
from chordae_store.directories import RefusedError

_SAVE_EVERY = 30  # seconds, so that a killed process loses little


def mirror(url: str, folder: Path) -> Path:
    """Make `folder` hold what lies under `url`, fetching only what is new or has changed."""
    bucket, record = directory_at(url), folder.with_name(f"{folder.name}.json")
    try:
        listed = bucket.listing()
    except RefusedError as error:
        raise InputError(str(error)) from None
    if not listed:
        raise InputError(f"{url} holds no file. Name the prefix under which the data set or manifest.* lies.")
    if outside := [name for name in listed if escapes_folder(name)]:
        raise InputError(f"{url}: the key {outside[0]!r} is no path within a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    for name in present - listed.keys():
        (folder / name).unlink()
    stamps: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError, TypeError):  # without them, all is fetched again
        stamps |= json.loads(record.read_bytes())
    wanted = [
        name for name, entry in listed.items() if name not in present or stamps.get(name) != entry.stamp
    ]
    if (size := sum(listed[name].size for name in wanted if name not in present)) > (
        free := shutil.disk_usage(folder).free
    ):
        raise InputError(f"{url} needs {size / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} GB are free.")

    def download(name: str) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with unfinished.writing(folder / name, folder) as file:
            bucket.download(name, file)
        stamps[name] = listed[name].stamp

    def save_stamps() -> None:
        with unfinished.writing(record, folder.parent) as file:
            file.write(json.dumps(stamps.copy()).encode())

    try:
        with ThreadPoolExecutor(16) as pool, progress("Fetching the source", len(wanted)) as advance:
            saved = time.monotonic()
            for _ in pool.map(download, wanted):
                advance()
                if time.monotonic() - saved > _SAVE_EVERY:
                    save_stamps()
                    saved = time.monotonic()
    finally:
        save_stamps()
    return folder
