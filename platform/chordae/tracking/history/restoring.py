"""Brings MLflow up to the histories in `registry/`, as git fast-forwards a branch.

A history that is behind MLflow, as in an old checkout, changes nothing. So no champion returns by accident.
"""

from filelock import FileLock
from mlflow import MlflowClient

from chordae.core.console import noise_to
from chordae.core.errors import InputError, first_few
from chordae.core.params_file import check_name
from chordae.core.workspace import Workspace
from chordae.tracking import server
from chordae.tracking.history.bookmark import BOOKMARK_TAG, Bookmark
from chordae.tracking.history.document import History, model_folder, run_folder
from chordae.tracking.history.name_clashes import refuse_name_clashes
from chordae.tracking.history.reading import MlflowHistory, read_history
from chordae.tracking.history.runs import restore_run
from chordae.tracking.registry import CREATED_TAG, add_version, create_model, model_named, versions_of
from chordae.tracking.versions import HASH_TAG, LATEST_RUN_TAG

_PLACEHOLDER = "chordae:/deleted"  # the source of a version that only uses up a number


def open_registry(workspace: Workspace) -> MlflowClient:
    restore_history(client := server.connect(workspace), workspace)
    return client


def history_lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.lock("history"))


def restore_history(client: MlflowClient, workspace: Workspace, *, to_read: bool = False) -> None:
    """A command that only reads leaves alone a model that others use on a server."""
    if server.server_uri() and not to_read:
        refuse_name_clashes(client, workspace)
    for name in workspace.recorded_models():
        check_name(name)
        bookmark = Bookmark.among(model.tags) if (model := model_named(client, name)) else None
        if bookmark and not bookmark.restoring and to_read and server.server_uri():
            continue
        history = History.load(workspace.history(name))
        if history and bookmark != Bookmark.at(history):
            with history_lock(workspace):
                _fast_forward(client, workspace, name, history)


def _fast_forward(client: MlflowClient, workspace: Workspace, name: str, history: History) -> None:
    if not model_named(client, name):
        started = Bookmark(restoring=True).model_dump_json()
        create_model(client, name, {CREATED_TAG: str(history.created), BOOKMARK_TAG: started})
    bookmark, reading = (
        Bookmark.among(client.get_registered_model(name).tags),
        read_history(client, name, history),
    )
    held = reading.history
    if held.created != history.created:
        raise _diverged(name, ["a model of this name"], ["another, which was registered apart"])
    theirs, ours = history.beyond(held), held.beyond(history)
    is_later = history.revision > bookmark.revision or (
        history.revision == bookmark.revision and history.digest != bookmark.digest and not ours
    )
    if not (theirs or is_later or bookmark.restoring):
        return
    if not bookmark.restoring and held.aliases not in (bookmark.aliases, history.aliases):
        ours.append("other aliases")
    numbers = {each.number for each in held.versions}
    gone = (each.number for each in history.versions if each.number <= held.last_version)
    ours += [f"no version {number}" for number in gone if number not in numbers]
    if ours:
        raise _diverged(name, ours, theirs or ["later changes"])
    with noise_to(workspace.log("restore")):
        _restore(client, workspace, name, history, reading, bookmark)


def _restore(
    client: MlflowClient,
    workspace: Workspace,
    name: str,
    history: History,
    reading: MlflowHistory,
    start: Bookmark,
) -> None:
    """The bookmark says so until the last write, so the command after a kill starts this again."""
    from chordae.tracking.history.folders import check_out, restore_run_from  # late, since it imports DVC

    base, held, run_ids = workspace.registry / name, reading.history, dict(reading.run_ids)
    check_out(workspace, name, history.folders - held.folders)
    (start := start.model_copy(update={"restoring": True})).save(client, name)
    for decision in history.decisions:
        run_ids[decision.id] = run_ids.get(decision.id) or restore_run(client, decision)
    for run in (run for each in history.versions for run in (each.run, each.latest_run) if run):
        run_ids[run] = run_ids.get(run) or restore_run_from(client, base / run_folder(run))
    kept = {each.number: each for each in history.versions}
    for number in range(held.last_version + 1, history.last_version + 1):
        if own := kept.get(number):
            folder = base / model_folder(own.sha256) / "model"
            made = add_version(client, folder, name, run_ids[own.run], {HASH_TAG: own.sha256})
        else:
            made = client.create_model_version(name, _PLACEHOLDER)
        if int(made.version) != number:
            client.delete_model_version(name, made.version)
            raise _diverged(name, [f"another version {number}"], [f"version {number}"])
    start.model_copy(update={"last_version": history.last_version}).save(client, name)
    _restore_tags_and_aliases(client, name, history, run_ids)
    Bookmark.at(history).save(client, name)


def _restore_tags_and_aliases(
    client: MlflowClient, name: str, history: History, run_ids: dict[str, str]
) -> None:
    """Tags, descriptions and aliases, which unlike versions and decisions can change."""
    kept, model = {each.number: each for each in history.versions}, client.get_registered_model(name)
    for version in versions_of(client, name):
        if own := kept.get(int(version.version)):
            for key, value in (
                own.tags | ({LATEST_RUN_TAG: own.latest_run} if own.latest_run else {})
            ).items():
                if version.tags.get(key) != (value := run_ids.get(value, value)):
                    client.set_model_version_tag(name, version.version, key, value)
            for key in version.tags.keys() - {*own.tags, HASH_TAG, LATEST_RUN_TAG}:
                client.delete_model_version_tag(name, version.version, key)
            if (version.description or "") != own.description:
                client.update_model_version(name, version.version, own.description)
    for key, value in history.tags.items():
        client.set_registered_model_tag(name, key, value)
    for alias, number in history.aliases.items():
        client.set_registered_model_alias(name, alias, str(number))
    for alias in model.aliases.keys() - history.aliases.keys():
        client.delete_registered_model_alias(name, alias)
    for version in versions_of(client, name):  # last, so that there is a champion throughout
        if int(version.version) not in kept and (HASH_TAG in version.tags or version.source == _PLACEHOLDER):
            client.delete_model_version(name, version.version)


def _diverged(name: str, ours: list[str], theirs: list[str]) -> InputError:
    drop_mlflows = (
        f"delete the model and the experiment {name}.decisions on the server for good"
        if server.server_uri()
        else "move .chordae/mlflow away"
    )
    return InputError(
        f"two histories of {name} have diverged, and cannot be merged. MLflow has {first_few(ours)}. "
        f"registry/{name} has {first_few(theirs)}. To go on with that of registry/, {drop_mlflows}. "
        f"To go on with MLflow's, remove registry/{name}. Then run `chordae sync`."
    )
