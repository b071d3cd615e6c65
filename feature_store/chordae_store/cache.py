"""A node's copies of a shared store's entries, within a bound that all its processes keep together."""

import fcntl
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from chordae_store import unfinished
from chordae_store.directories import RefusedError

DEFAULT_GIGABYTES = 20
_FILL_AFTER_EVICTION = 0.9  # so that the folder is not scanned for every new entry


def node_folder() -> Path:
    """This machine's own disk, for what can be fetched again. It holds patient data."""
    folder = Path(os.environ.get("CHORDAE_CACHE") or "~/.cache/chordae").expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@dataclass(frozen=True)
class Cache:
    folder: Path
    limit: int  # bytes

    @classmethod
    def of_this_node(cls) -> "Cache":
        gigabytes = os.environ.get("CHORDAE_CACHE_GB") or str(DEFAULT_GIGABYTES)
        if not re.fullmatch(r"\d+(\.\d+)?", gigabytes):
            raise RefusedError(f"CHORDAE_CACHE_GB must be a number of gigabytes, and is {gigabytes!r}.")
        return cls(node_folder() / "store", int(float(gigabytes) * 1e9))

    def mark_used(self, path: Path) -> None:
        with suppress(FileNotFoundError):  # evicted meanwhile
            os.utime(path)

    def make_room(self, size: int) -> None:
        """Count a new entry, and past the limit evict those that were used longest ago."""
        with (self.folder / "size").open("a+") as counter:
            fcntl.flock(counter, fcntl.LOCK_EX)
            counter.seek(0)
            # Empty at first, and after a kill just below.
            counted = counter.read()
            total = int(counted) + size if counted else self.limit + 1
            if total > self.limit:
                total = self._evict_to(_FILL_AFTER_EVICTION * self.limit - size) + size
            counter.truncate(0)
            counter.write(str(total))

    def _evict_to(self, wanted: float) -> int:
        for path in [
            path for folder in self.folder.glob("*/unfinished") for path in unfinished.abandoned(folder)
        ]:
            path.unlink(missing_ok=True)
        files = {}
        for path in self.folder.glob("*/??/*.npy"):
            with suppress(FileNotFoundError):
                files[path] = path.stat()
        total = sum(status.st_size for status in files.values())
        for path in sorted(files, key=lambda path: files[path].st_mtime_ns):
            if total <= wanted:
                break
            path.unlink(missing_ok=True)
            total -= files[path].st_size
        return total
