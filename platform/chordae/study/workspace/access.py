"""Who can read what a command writes. These narrow the umask, until the command or the call ends."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from chordae.core import privacy
from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace


def write_like_the_workspace() -> None:
    """A store, a DVC remote and Ray's logs can lie outside the workspace's folder."""
    with suppress(InputError):  # a command that needs a workspace will say so
        root = Workspace.find().root
        privacy.narrow_umask(privacy.umask_for([root], root.stat().st_gid))


def close_workspace(workspace: Workspace, sources: Iterable[Path] | None) -> None:
    """To all who cannot read every one of its sources. None stands for those on S3, which need a key."""
    mask = privacy.PRIVATE if sources is None else privacy.umask_for(sources, workspace.root.stat().st_gid)
    privacy.narrow_umask(mask)
    if privacy.close_folder(workspace.root, mask):
        who = "its owner" if mask == privacy.PRIVATE else "its owner and group"
        say(f"Only {who} can open {workspace.root}, since its recordings or tables are restricted.")


def protect_output(out: Path, sources: Iterable[Path]) -> None:
    """Before a file or folder of patient data is written, wherever the user asked for it."""
    privacy.narrow_umask(privacy.umask_for(sources, privacy.group_of_new(out)))
    out = out.resolve()
    if root := next((folder for folder in out.parents if (folder / "dvc.yaml").is_file()), None):
        privacy.keep_out_of_git(root, out)
