"""Which commit, data and outputs a study's results come from."""

import subprocess
from typing import Any

from ruamel.yaml import YAML

from chordae.workspace.layout import Workspace


def locked_stages(workspace: Workspace) -> dict[str, Any]:
    lock = workspace.root / "dvc.lock"
    return (YAML(typ="safe").load(lock) or {}).get("stages", {}) if lock.exists() else {}


def dvc_hashes(workspace: Workspace, study: str, *outputs: str) -> dict[str, str]:
    """DVC's hash of the study's data, and of these outputs, by name."""
    stages = locked_stages(workspace)
    entries = [
        *stages[f"ingest@{study}"]["deps"],
        *(out for stage in stages.values() for out in stage.get("outs", ())),
    ]
    by_path = {entry["path"]: entry["md5"] for entry in entries}
    return {"data": by_path[f"data/{study}"]} | {name: by_path[f"results/{study}/{name}"] for name in outputs}


def git_commit(workspace: Workspace) -> str:
    return _git(workspace, "rev-parse", "--verify", "--quiet", "HEAD") or "none"


def has_uncommitted_changes(workspace: Workspace) -> bool:
    """Besides dvc.lock, which every run rewrites."""
    return bool(_git(workspace, "status", "--porcelain", "--untracked-files=no", "--", ".", ":!dvc.lock"))


def _git(workspace: Workspace, *arguments: str) -> str:
    return subprocess.run(
        ["git", *arguments], cwd=workspace.root, capture_output=True, text=True
    ).stdout.strip()
