"""Keeps patient data from users who cannot read its source, and out of git.

A mask is as for `umask`: the permissions that the group, and everyone else, must not have.
"""

import os
import re
import stat
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

PRIVATE = stat.S_IRWXG | stat.S_IRWXO

_withheld = 0


def umask_for(sources: Iterable[Path], group: int) -> int:
    """For a copy that belongs to `group`. A source is as closed as any folder above it."""

    @cache
    def way_to(folder: Path) -> int:
        real = folder.resolve()
        return _shut_out((real, *real.parents), stat.S_IXOTH, group)

    mask = 0
    for source in filter(os.path.exists, sources):
        real = source.resolve() if source.is_symlink() else source
        mask |= way_to(real.parent) | _shut_out([real], stat.S_IROTH, group)
        if mask == PRIVATE:
            break
    return mask


def close_folder(folder: Path, mask: int) -> bool:
    """Whether it was open. DVC and git choose their own files' modes, so only the folder can guard them."""
    status = folder.stat()
    exposed = mask & ~umask_for([folder], status.st_gid)
    if exposed:
        folder.chmod(stat.S_IMODE(status.st_mode) & ~mask)
    return bool(exposed)


def make_private_folder(folder: Path) -> None:
    """Its owner may give it to a group afterwards, but never to everyone."""
    folder.mkdir(parents=True, exist_ok=True, mode=stat.S_IRWXU)
    if (mode := stat.S_IMODE(folder.stat().st_mode)) & stat.S_IRWXO:
        folder.chmod(mode & ~PRIVATE)


def create(path: Path) -> BinaryIO:
    """Under a default access control list the kernel ignores the umask, so the mode is stated."""
    if path.is_file():  # it would keep its own
        path.resolve().unlink()
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o666 & ~_withheld))


def umask() -> int:
    current = os.umask(PRIVATE)
    os.umask(current)
    return current


def narrow_umask(mask: int) -> None:
    """For all that this process and its children write from here on."""
    global _withheld
    _withheld |= mask
    os.umask(umask() | mask)


@contextmanager
def restoring_umask() -> Iterator[None]:
    """Any narrowing within the block ends with it."""
    global _withheld
    before, withheld_before = umask(), _withheld
    try:
        yield
    finally:
        os.umask(before)
        _withheld = withheld_before


def withheld() -> int:
    """The part of the umask that this command's sources call for, whatever its user's habit."""
    return _withheld


def group_of_new(path: Path) -> int:
    """The group that this file would get, or one in this folder."""
    status = next(filter(Path.is_dir, (path, *path.absolute().parents))).stat()
    return status.st_gid if status.st_mode & stat.S_ISGID else os.getegid()


def keep_out_of_git(repository: Path, path: Path) -> None:
    """Through the clone's own list, since a name in .gitignore would be committed, and may be a patient's."""

    def git(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=repository, capture_output=True, text=True)

    if git("check-ignore", "--quiet", "--", path).returncode != 1:  # ignored already, or not under git
        return
    top, listing = git("rev-parse", "--show-toplevel", "--git-path", "info/exclude").stdout.splitlines()
    pattern = re.sub(r"([\\*?\[ ])", r"\\\1", path.relative_to(top).as_posix()).replace("\n", "?")
    (repository / listing).parent.mkdir(exist_ok=True)
    with (repository / listing).open("ab") as file:
        file.write(os.fsencode(f"\n/{pattern}\n"))


def _shut_out(paths: Iterable[Path], needed: int, group: int) -> int:
    """`needed` is the permission's bit for everyone else. The group's lies three above it."""
    mask = 0
    for path in paths:
        status = path.stat()
        others, own = status.st_mode & needed, status.st_mode & needed << 3
        if not (others and own):
            mask |= stat.S_IRWXO
            # With an access control list, the group's bits are only a ceiling for those whom it names.
            if not own or status.st_gid != group or _has_acl(path):
                mask |= stat.S_IRWXG
    return mask


def _has_acl(path: Path) -> bool:
    try:
        return "system.posix_acl_access" in os.listxattr(path)
    except (AttributeError, OSError):  # macOS, and file systems with no extended attributes
        return False
