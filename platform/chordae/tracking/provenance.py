"""Which commit, data and outputs a study's results come from."""

import hashlib
import logging
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML

from chordae.core.errors import BusyError
from chordae.core.workspace import Workspace
from chordae.study.workspace.access import close_site_cache

if TYPE_CHECKING:
    from dvc.repo import Repo

# For a commit where git does not know who the user is.
STAND_IN = ["-c", "user.name=chordae", "-c", "user.email=chordae@localhost"]


@contextmanager
def dvc_repo(workspace: Workspace) -> Iterator["Repo"]:
    from dvc.lock import LockError
    from dvc.repo import Repo

    # DVC draws its own progress bars unless its logger is set above errors.
    logging.getLogger("dvc.progress").setLevel(logging.CRITICAL)
    try:
        with Repo(str(workspace.root)) as repo:
            close_site_cache(repo)
            yield repo
    except LockError as error:
        raise BusyError(f"DVC: {error}") from None


def locked_stages(workspace: Workspace) -> dict[str, Any]:
    lock = workspace.root / "dvc.lock"
    return (YAML(typ="safe").load(lock) or {}).get("stages", {}) if lock.exists() else {}


def was_registered(workspace: Workspace, study: str) -> bool:
    """Whether the study has had a version, in whichever MLflow."""
    return workspace.history(study).exists() or f"register@{study}" in locked_stages(workspace)


def dvc_hashes(workspace: Workspace, study: str, *outputs: str) -> dict[str, str]:
    """DVC's hash of the study's data, and of these outputs, by name."""
    stages = locked_stages(workspace)
    entries = [
        *stages[f"ingest@{study}"]["deps"],
        *(out for stage in stages.values() for out in stage.get("outs", ())),
    ]
    by_path = {entry["path"]: entry["md5"] for entry in entries}
    return {"data": by_path[f"data/{study}"]} | {name: by_path[f"results/{study}/{name}"] for name in outputs}


def locked_hash(workspace: Workspace, output: Path) -> str | None:
    outputs = (out for stage in locked_stages(workspace).values() for out in stage.get("outs", ()))
    return next((out["md5"] for out in outputs if out["path"] == output.as_posix()), None)


def in_cache(workspace: Workspace, md5: str) -> Path | None:
    with dvc_repo(workspace) as repo:
        path = Path(repo.cache.local.oid_to_path(md5))
    return path if path.exists() else None


def fetched(workspace: Workspace, md5: str) -> Path | None:
    """A file from DVC's cache, or else from its default remote."""
    from dvc_data.hashfile.hash_info import HashInfo

    if not re.fullmatch(r"[0-9a-f]{32}", md5):  # it is read from MLflow, and becomes a path
        return None
    if cached := in_cache(workspace, md5):
        return cached
    with dvc_repo(workspace) as repo:
        if repo.config["core"].get("remote"):
            repo.cloud.pull([HashInfo("md5", md5)])
    return in_cache(workspace, md5)


def dvc_hash(file: Path) -> str:
    return hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest()


def git_commit(workspace: Workspace) -> str:
    """A job's repository is a stand-in for the commit that it was sent."""
    sent = os.environ.get("CHORDAE_JOB_COMMIT")
    return sent or _git(workspace, "rev-parse", "--verify", "--quiet", "HEAD") or "none"


def has_uncommitted_changes(workspace: Workspace) -> bool:
    """Besides what every run rewrites."""
    paths = [".", ":!dvc.lock", f":!{workspace.registry.name}"]
    return bool(_git(workspace, "status", "--porcelain", "--untracked-files=no", "--", *paths))


def git_user(workspace: Workspace) -> str:
    return _git(workspace, "config", "user.name")


def stage_history(workspace: Workspace) -> None:
    """So that the commit of dvc.lock carries it."""
    if not workspace.is_demo:
        _git(workspace, "add", "--", *workspace.history_paths())


def is_committed(workspace: Workspace, paths: Sequence[str]) -> bool:
    return not _git(workspace, "status", "--porcelain", "--", *paths)


def commit_files(workspace: Workspace, paths: Sequence[str], message: str) -> str | None:
    """These alone, whatever else is staged. Returns the commit that holds them, or None if git refused."""
    identity = [] if _git(workspace, "var", "GIT_AUTHOR_IDENT") else STAND_IN
    _git(workspace, "add", "--", *paths)
    _git(workspace, *identity, "commit", "--no-gpg-sign", "--message", message, "--", *paths)
    return git_commit(workspace) if is_committed(workspace, paths) else None


def _git(workspace: Workspace, *arguments: str) -> str:
    return subprocess.run(
        ["git", *arguments], cwd=workspace.root, capture_output=True, text=True
    ).stdout.strip()
