"""Makes a git and DVC workspace with one study."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dvc.repo import Repo

from chordae.cohort.datasets import MANIFEST, check_dataset_name, complete_manifest, read_dataset
from chordae.cohort.manifest import escapes_folder, file_paths, manifests_in
from chordae.cohort.units import Unit
from chordae.core.console import noise_to
from chordae.core.errors import InputError
from chordae.core.privacy import umask
from chordae.core.workspace import Workspace
from chordae.pipeline import find_pipeline
from chordae.study.loading import load_study, parse_data
from chordae.study.planning.settings import check_minutes, suit_settings
from chordae.study.workspace.access import close_workspace
from chordae.study.workspace.inventory import as_folder, link_source, too_large_to_copy
from chordae.study.workspace.presets import SYNTHETIC, commented_yaml, name_columns, preset_params
from chordae.study.workspace.sources import copy_dataset, copy_manifest, files_in, files_of_manifest
from chordae.study.workspace.split_choice import HELD_OUT, choose_split
from chordae.study.workspace.start_params import START, NewStart
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.formats import SUFFIXES
from chordae.tables.table import Table
from chordae.tasks.file_labels import declare_file_labels, describe_file_labels
from chordae.tasks.number.options import declare_cut_offs
from chordae.tasks.unit_inference import declare_unit
from chordae.tracking.dvc import close_site_cache
from chordae.tracking.git import FALLBACK_IDENTITY
from chordae_store import is_s3

_TEMPLATE = Path(__file__).with_name("templates") / "stages.yaml"
# Only DVC's pointer to the data is let in, whatever else is put beside it.
# DVC would take /data/* to cover the folder itself, and never see the pointer.
_IGNORED = "/.chordae/\n/results/\n/data/?*\n!/data/*.dvc\n"
_TABLES = "# Tables hold patients, as a rule. `git add --force` takes one that does not.\n" + "".join(
    f"*{suffix}\n" for suffix in SUFFIXES if suffix != ".txt"
)


def create_workspace(
    folder: Path,
    name: str,
    dataset: str,
    source: Path | str | Table | None,
    labels: Sequence[str],
    preset: str,
    *,
    grades: Sequence[str] = (),
    cut_offs: Sequence[str] = (),
    coding: Coding = UNDECLARED,
    in_place: bool = False,
    split: str | None = None,
    unit: Unit | None = None,
    minutes: float | None = None,
    start_from: str | None = None,
) -> list[str]:
    """Says, in lines, which of the data's columns the study takes, and which settings."""
    pipeline = find_pipeline(name)
    check_dataset_name(pipeline, dataset)
    if not isinstance(source, Path | str) and (dataset != MANIFEST or in_place):
        option = "--in-place" if in_place else f"--dataset {dataset}"
        raise InputError(f"{option} needs --data, the folder that holds it.")
    params = preset_params(pipeline, preset, dataset if source else SYNTHETIC)
    check_minutes(minutes, pipeline, preset, has_data=bool(source))
    known = pipeline.structures.get(dataset if source else SYNTHETIC, {})
    labels = declare_file_labels(params["data"], labels, known)
    start, workspace = NewStart(start_from, name) if start_from else None, Workspace(folder.resolve())
    with _all_or_nothing(workspace.root):
        dataset = params["data"]["dataset"]
        table, files = _fill_data(workspace, name, dataset, source, in_place)
        for key, codes in coding.model_dump(mode="json", exclude_defaults=True).items():
            params["data"][key] = [*params["data"].get(key, ()), *codes]
        columns = name_columns(params, table, labels, grades)
        data = parse_data(params["data"], f"{name}.data")
        columns += declare_cut_offs(params["decision"], cut_offs, data.targets)
        columns += describe_file_labels(data)
        # A pipeline may tell examinations apart in its own way, as one of ECGs does.
        table = complete_manifest(pipeline, table, workspace.data(name), data, ())
        columns += declare_unit(params["data"], table, data, unit)
        # The synthetic cohort shows the usual study, and quickly.
        columns += choose_split(params["split"], data, table, split or (None if source else HELD_OUT))
        columns += start.adopt(params, table, workspace) if start else []
        kept = start.fixed_sections if start else ()
        columns += suit_settings(params, pipeline, preset, table, files, minutes, kept)
        if rules := pipeline.definitions.get(dataset):
            params["data"]["definitions"] = shutil.copyfile(
                rules, workspace.root / f"{name}-{rules.name}"
            ).name
        commented_yaml().dump({name: params}, workspace.params)
        load_study(workspace.params, name)
        (workspace.root / "dvc.yaml").write_text(_TEMPLATE.read_text().replace("STUDY", name))
        (workspace.root / ".gitignore").write_text(_IGNORED + _TABLES)
        with noise_to(workspace.log("init")):
            _start_repository(workspace, name)
    return columns


@contextmanager
def _all_or_nothing(folder: Path) -> Iterator[None]:
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for entry in list(folder.iterdir()) if existed else [folder]:
            (shutil.rmtree if entry.is_dir() else Path.unlink)(entry)
        raise
    if not existed:  # the sources may have narrowed the umask since it was made
        folder.chmod(folder.stat().st_mode & ~umask())


def _fill_data(
    workspace: Workspace, name: str, dataset: str, location: Path | str | Table | None, in_place: bool
) -> tuple[Table, Path | None]:
    """The manifest and, for a user's data, the folder that its paths start from."""
    pipeline, target = find_pipeline(name), workspace.data(name)
    if location is None:
        pipeline.synthesise.load()(target)
        return read_dataset(pipeline, dataset, target).table, None
    source = location if isinstance(location, Table) else as_folder(workspace, name, location)
    table = read_dataset(pipeline, dataset, source).table
    if isinstance(location, str) and is_s3(location):
        if dataset == MANIFEST:
            _self_contained(table)
        link_source(workspace, name, location, accept_changes=True)
    elif dataset == MANIFEST and in_place:
        link_source(workspace, name, _self_contained(table), accept_changes=True)
    elif dataset == MANIFEST or isinstance(source, Table):
        close_workspace(workspace, files_of_manifest(table, table.path.parent))
        copy_manifest(table, target)
    elif in_place or too_large_to_copy(source):
        link_source(workspace, name, source, accept_changes=True)
    else:
        close_workspace(workspace, files_in(source))
        copy_dataset(source, target)
    return table, table.path.parent if dataset == MANIFEST or isinstance(source, Table) else source


def _self_contained(manifest: Table) -> Path:
    folder = manifest.path.parent
    if [file.name for file in manifests_in(folder)] != [manifest.path.name]:
        raise InputError(f"{manifest.path}: to stay in place, it must be its folder's one manifest.* file.")
    outside = file_paths(manifest).fillna("").map(escapes_folder)
    manifest.refuse(outside, "path", "outside the manifest's folder, which alone the inventory covers")
    return folder


def _start_repository(workspace: Workspace, study: str) -> None:
    def git(*arguments: str, check: bool = True) -> bool:
        return subprocess.run(["git", *arguments], cwd=workspace.root, check=check).returncode == 0

    git("init", "--initial-branch=main")
    with Repo.init(str(workspace.root)) as repo:
        close_site_cache(repo)
        with repo.config.edit() as config:
            config["core"].update(analytics=False, check_update=False)
        repo.add([str(each) for each in (workspace.data(study), workspace.root / START) if each.exists()])
    git("add", "--all")
    # DVC's experiments need a first commit, also where git does not yet know who the user is.
    identity = [] if git("var", "GIT_AUTHOR_IDENT", check=False) else FALLBACK_IDENTITY
    git(*identity, "commit", "--no-gpg-sign", "--message", f"Start the study {study}")
