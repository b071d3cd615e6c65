"""The workspace's git repository: its commit, its user, and the commits that chordae makes."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace

# For a commit where git does not know who the user is.
FALLBACK_IDENTITY = ["-c", "user.name=chordae", "-c", "user.email=chordae@localhost"]


def git_commit(workspace: Workspace) -> str:
    """A job's repository is a stand-in for the commit that it was sent."""
    sent = os.environ.get("CHORDAE_JOB_COMMIT")
    return sent or _git_or_empty(workspace, "rev-parse", "--verify", "--quiet", "HEAD") or "none"


def has_uncommitted_changes(workspace: Workspace) -> bool:
    """Besides what every run rewrites."""
    paths = [".", ":!dvc.lock", f":!{workspace.registry.name}"]
    return bool(_git_or_empty(workspace, "status", "--porcelain", "--untracked-files=no", "--", *paths))


def git_user(workspace: Workspace) -> str:
    return _git_or_empty(workspace, "config", "user.name")


def stage_history(workspace: Workspace) -> None:
    """So that the commit of dvc.lock carries it."""
    if not workspace.is_demo:
        _git_or_empty(workspace, "add", "--", *workspace.history_paths())


def is_committed(workspace: Workspace, paths: Sequence[str]) -> bool:
    return not _git_or_empty(workspace, "status", "--porcelain", "--", *paths)


def commit_files(workspace: Workspace, paths: Sequence[str], message: str) -> str | None:
    """These alone, whatever else is staged. Returns the commit that holds them, or None if git refused."""
    identity = [] if _git_or_empty(workspace, "var", "GIT_AUTHOR_IDENT") else FALLBACK_IDENTITY
    _git_or_empty(workspace, "add", "--", *paths)
    _git_or_empty(workspace, *identity, "commit", "--no-gpg-sign", "--message", message, "--", *paths)
    return git_commit(workspace) if is_committed(workspace, paths) else None


def git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git {arguments[0]}: {done.stderr.strip()}")
    return done.stdout


def _git_or_empty(workspace: Workspace, *arguments: str) -> str:
    with suppress(InputError):
        return git(workspace.root, *arguments).strip()
    return ""
