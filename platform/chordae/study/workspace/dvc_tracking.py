"""Whether DVC tracks a study's data. If not, no clone could have the data that a version cites."""

from collections.abc import Iterable
from pathlib import Path

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.tracking.dvc import dvc_repo


def require_tracked(workspace: Workspace, study: str) -> None:
    if workspace.pointer(study).exists():
        return
    with dvc_repo(workspace) as repo:  # a stage may make the data, or a pointer elsewhere may cover them
        outputs = [out.fs_path for out in repo.index.outs if out.use_cache]
    if not any(map(workspace.data(study).is_relative_to, outputs)):
        raise InputError(
            f"DVC does not track data/{study}, so its versions could not be traced to their data. "
            f"Run `dvc add data/{study}`, and commit data/{study}.dvc."
        )


def hidden_from_dvc(workspace: Workspace, folder: Path, names: Iterable[str]) -> list[str]:
    """Those under `folder`, a path from the workspace's root, that a .dvcignore covers."""
    if not folder.is_relative_to("data"):  # a source in place, which its inventory covers
        return []
    if not (workspace.root / ".dvc").is_dir():  # the contract tests run stages in a bare folder
        return []
    with dvc_repo(workspace) as repo:
        return [name for name in names if repo.dvcignore.is_ignored_file(str(workspace.root / folder / name))]
