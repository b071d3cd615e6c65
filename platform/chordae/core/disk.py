"""Recognises a full disk, which each library reports in words of its own, or as something else."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from chordae.core.environment import working_folder
from chordae.core.errors import ClusterError, InputError, StageError

_SAYS_SO = re.compile("No space left on device|Disk quota exceeded|database or disk is full")
_TOO_LITTLE = 2**20  # bytes free


class DiskFullError(ClusterError):
    pass


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    """It is no bad input: the same command succeeds once there is room."""
    try:
        yield
    except (DiskFullError, StageError):  # a stage has looked already
        raise
    except Exception as error:
        if cause := _full_disk_behind(error):
            raise DiskFullError(
                f"the disk is full ({cause}). Make room, and run the command again."
            ) from error
        raise


def _full_disk_behind(error: BaseException) -> str | None:
    chain = list(_chain(error))
    for each in chain:
        if isinstance(each, OSError) and each.errno in (errno.ENOSPC, errno.EDQUOT) and each.filename:
            return f"{each.strerror}: {str(each.filename)!r}"
    free = _free_space()
    fullest = min(free, key=free.__getitem__, default="")
    said = next((found[0] for each in chain if (found := _SAYS_SO.search(str(each)))), None)
    # SQLite may say "disk I/O error" and torch "unexpected pos", and git gives only its status.
    suspect = said or not isinstance(error, InputError) or any("disk I/O" in str(each) for each in chain)
    if suspect and free and free[fullest] < _TOO_LITTLE:
        return f"{os.strerror(errno.ENOSPC)}: {fullest!r}"
    return said


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _free_space() -> dict[str, int]:
    free = {}
    for place in (working_folder, tempfile.gettempdir):
        with suppress(OSError):
            if not os.statvfs(folder := str(place())).f_flag & os.ST_RDONLY:
                free[folder] = shutil.disk_usage(folder).free
    return free
