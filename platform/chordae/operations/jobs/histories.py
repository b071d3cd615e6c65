"""`registry/` between a client and its jobs. Only the histories and DVC's pointers are sent."""

from collections.abc import Mapping

from chordae.core.errors import first_few
from chordae.core.params_file import check_name
from chordae.core.workspace import Workspace
from chordae.tracking.git import stage_history
from chordae.tracking.history.document import History
from chordae.tracking.history.folders import ignore_folders, pointer_of, remove_spare_folders

Histories = dict[str, dict[str, str]]  # by model, the text of its history and of each folder's pointer
_HISTORY = "history"


def histories_of(workspace: Workspace) -> Histories:
    return {
        name: {_HISTORY: workspace.history(name).read_text("utf-8"), **_pointers(workspace, name)}
        for name in workspace.recorded_models()
    }


def take_histories(workspace: Workspace, sent: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Each that is ahead of the workspace's. Returns, in words, how any others have diverged from it."""
    diverged = []
    for name, texts in sent.items():
        check_name(name)
        path = workspace.history(name)
        ours, theirs = History.load(path), History.parse(texts[_HISTORY], path)
        if ours and not theirs.beyond(ours) and theirs.revision <= ours.revision:
            continue
        if ours and (own := ours.beyond(theirs)):
            diverged.append(f"registry/{name} has {first_few(own)}, which the job's history lacks")
            continue
        ignore_folders(workspace)
        for folder in theirs.folders & texts.keys():
            (pointer := pointer_of(path.parent / folder)).parent.mkdir(parents=True, exist_ok=True)
            pointer.write_text(texts[folder])
        theirs.save(path)
        remove_spare_folders(path.parent, theirs)
        stage_history(workspace)
    return diverged


def _pointers(workspace: Workspace, name: str) -> dict[str, str]:
    return {f"{path.parent.name}/{path.stem}": path.read_text() for path in workspace.version_pointers(name)}
