"""The workspace's DVC repository: the hashes in dvc.lock, and files in the cache or the remote."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML

from chordae.core import privacy
from chordae.core.errors import BusyError
from chordae.core.workspace import Workspace

if TYPE_CHECKING:
    from dvc.repo import Repo

WAIT_FOR_DVC = "CHORDAE_WAIT_FOR_DVC"  # set where the holder of DVC's lock is likely a part of this command


@contextmanager
def dvc_repo(workspace: Workspace) -> Iterator["Repo"]:
    from dvc.lock import LockError
    from dvc.repo import Repo

    # DVC draws its own progress bars unless its logger is set above errors.
    logging.getLogger("dvc.progress").setLevel(logging.CRITICAL)
    try:
        with Repo(str(workspace.root), _wait_for_lock=WAIT_FOR_DVC in os.environ) as repo:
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


def fetch_by_hash(workspace: Workspace, md5: str) -> Path | None:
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


def close_site_cache(repo: "Repo") -> None:
    """DVC lists every file's name there, in a folder of this user's own under /var/tmp."""
    privacy.close_folder(Path(repo.site_cache_dir), privacy.PRIVATE)
