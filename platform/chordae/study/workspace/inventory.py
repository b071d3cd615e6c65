"""A source too large to copy. DVC tracks the hash of each file, and a local link says where they lie."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from chordae.cohort.folders import list_files
from chordae.core.console import progress
from chordae.core.errors import InputError, first_few, require_format
from chordae.core.files import atomic_file
from chordae.core.hashing import file_hash
from chordae.core.workspace import Workspace
from chordae.study.workspace.access import close_workspace
from chordae.study.workspace.s3_mirror import mirror
from chordae.study.workspace.sources import files_in
from chordae_store import is_s3

FORMAT = 1
LARGEST_COPY = 5 * 2**30  # bytes
_STAMP = ["path", "size", "modified", "changed"]


def too_large_to_copy(folder: Path) -> bool:
    return sum((folder / path).stat().st_size for path in list_files(folder)) > LARGEST_COPY


def as_folder(workspace: Workspace, study: str, location: str | Path) -> Path:
    """The location itself or, for one on S3, an up-to-date copy."""
    if not is_s3(location):
        return Path(location)
    close_workspace(workspace, None)
    return mirror(str(location), workspace.source_link(study).with_suffix(".s3"))


def link_source(workspace: Workspace, study: str, location: str | Path, *, accept_changes: bool) -> int:
    """Returns the number of files. Unless changes are accepted, they must be those of the inventory."""
    folder = as_folder(workspace, study, location)
    if workspace.root.is_relative_to(folder.resolve()):
        raise InputError(f"{folder} holds the workspace itself. Keep the two apart.")
    close_workspace(workspace, files_in(folder))
    found = _hashes(workspace, study, folder)
    if accept_changes:
        if workspace.inventory(study).exists():
            _listed(workspace.inventory(study))  # a later release's is not overwritten
        workspace.data(study).mkdir(parents=True, exist_ok=True)
        workspace.inventory(study).unlink(missing_ok=True)  # it may be a link into DVC's cache
        listed = found.to_frame()
        listed.attrs["format"] = FORMAT
        listed.to_parquet(workspace.inventory(study))
    else:
        _require_listed(workspace, study, location, found)
    link = workspace.source_link(study)
    link.unlink(missing_ok=True)
    link.symlink_to(folder.resolve(), target_is_directory=True)
    link.with_suffix(".location").write_text(str(location if is_s3(location) else folder.resolve()))
    return len(found)


def location_of(workspace: Workspace, study: str) -> str | None:
    """Where this machine was last told that the source lies."""
    told = workspace.source_link(study).with_suffix(".location")
    return told.read_text() if told.exists() else None


def refresh_inventory(workspace: Workspace, study: str) -> None:
    """Take the source's new, changed and missing files into the inventory."""
    link_source(
        workspace, study, location_of(workspace, study) or workspace.source(study), accept_changes=True
    )


def verify_inventory(workspace: Workspace, study: str) -> None:
    """A source that is not on this machine is no fault until a stage needs it."""
    if (link := workspace.source_link(study)).exists():
        location = location_of(workspace, study) or link.resolve()
        _require_listed(workspace, study, location, _hashes(workspace, study, link))


def _listed(inventory: Path) -> pd.Series:
    table = pd.read_parquet(inventory)
    require_format(table.attrs.get("format"), FORMAT, inventory)
    return table["sha256"]


def _require_listed(workspace: Workspace, study: str, folder: str | Path, found: pd.Series) -> None:
    listed = _listed(workspace.inventory(study))
    shared = listed.index.intersection(found.index)
    differences = {
        "changed": shared[listed[shared] != found[shared]],
        "missing": listed.index.difference(shared),
        "new": found.index.difference(shared),
    }
    if faults := [f"{kind}: {first_few(paths, 3)}" for kind, paths in differences.items() if len(paths)]:
        raise InputError(
            f"{folder} no longer holds what the inventory of {study} lists ({'; '.join(faults)}). "
            f"Restore it, or accept the change with `chordae source {study} {folder} --update`."
        )


def _hashes(workspace: Workspace, study: str, folder: Path) -> pd.Series:
    """By path. A file is read again only if its size or its times have changed."""
    stats = ((str(path), (folder / path).stat()) for path in list_files(folder))
    files = pd.DataFrame(
        ((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats), columns=_STAMP
    )
    cache = workspace.source_link(study).with_suffix(".parquet")
    try:
        files = files.merge(pd.read_parquet(cache), "left", _STAMP)
    except (OSError, ValueError):  # absent or damaged, so every file is read
        files = files.assign(sha256=None)
    unknown = files.index[files["sha256"].isna()]
    with ThreadPoolExecutor() as pool, progress("Hashing the source", len(unknown)) as advance:
        for start in range(0, len(unknown), 1000):
            rows = unknown[start : start + 1000]
            files.loc[rows, "sha256"] = list(pool.map(file_hash, map(folder.joinpath, files["path"][rows])))
            advance(len(rows))
    if len(unknown):
        with atomic_file(cache) as draft:
            files.to_parquet(draft)
    return files.set_index("path")["sha256"].astype("str")
