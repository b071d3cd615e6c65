"""What a job is sent: a commit's stages, parameters and DVC pointers. Data goes through the DVC remote."""

import json
import re
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from chordae.core.errors import InputError, first_few
from chordae.core.hashing import file_hash
from chordae.core.privacy import withheld
from chordae.core.workspace import Workspace
from chordae.operations.jobs.secrets import refuse_credentials_in
from chordae.study.loading import load_study
from chordae.study.params import Study
from chordae.study.stages.catalogue import STAGES, stage_code
from chordae.tracking.git import git, git_commit

FORMAT = 2
_ARCHIVE, _DESCRIPTION = "workspace.tar", "job.json"
_DEFINITIONS = {"dvc.yaml", "params.yaml", ".dvc/config", ".dvcignore"}
_POINTERS_AND_SCRIPTS = {".dvc", ".py", ".sh"}
_SECRET_OPTION = re.compile(r"^\s*(\w*(?:secret\w*|password|token|_key|connection_string))\s*=", re.MULTILINE)


@dataclass(frozen=True)
class Bundle:
    commit: str
    project: str  # the hash of .dvc/config, whose remote tells two studies of one name apart
    code: dict[str, str]  # the sender's hash of each stage's code, and version of each library
    withheld: int  # the permissions that the sender's workspace denies, as for `umask`


def pack(workspace: Workspace, study: Study, folder: Path) -> Bundle:
    """Only listed kinds of file, since a table of patients may well have been committed beside them."""
    if key := _SECRET_OPTION.search((config := workspace.root / ".dvc" / "config").read_text()):
        raise InputError(f".dvc/config holds a {key[1]}, which Ray would keep. Move it to .dvc/config.local.")
    for url in re.findall(r"https?://\S+", config.read_text()):
        refuse_credentials_in(url, ".dvc/config")
    tracked = git(workspace.root, "ls-files", "-z").split("\0")
    wanted = _DEFINITIONS | {study.data.definitions}
    names = [
        name
        for name in map(PurePosixPath, filter(None, tracked))
        if str(name) in wanted or name.name == ".gitignore" or name.suffix in _POINTERS_AND_SCRIPTS
    ]
    with tarfile.open(folder / _ARCHIVE, "w", dereference=True) as archive:
        # These go committed or not, since they may record splits and versions that nothing else does.
        registry = [*map(workspace.history, workspace.recorded_models()), *workspace.version_pointers()]
        always = ["dvc.lock", *(path.relative_to(workspace.root).as_posix() for path in registry)]
        for name in dict.fromkeys([*map(str, names), *always]):
            if (workspace.root / name).exists():
                archive.add(workspace.root / name, name)
    bundle = Bundle(git_commit(workspace), file_hash(config), code_of(study), withheld())
    (folder / _DESCRIPTION).write_text(json.dumps({"format": FORMAT, **asdict(bundle)}))
    return bundle


@contextmanager
def packed_from(repository: str, revision: str, study: str) -> Iterator[Path]:
    """For a job with no client."""
    refuse_credentials_in(repository, "--repository")
    with tempfile.TemporaryDirectory() as scratch:
        clone, folder = Workspace(Path(scratch, "clone")), Path(scratch)
        git(folder, "init", "--quiet", str(clone.root))
        git(clone.root, "fetch", "--quiet", "--depth=1", "--", repository, revision)
        git(clone.root, "checkout", "--quiet", "FETCH_HEAD")
        with chdir(clone.root):
            pack(clone, load_study(clone.params, study), folder)
        yield folder


def describe(folder: Path) -> Bundle:
    if not (folder / _DESCRIPTION).exists():
        raise InputError("this job was not sent by `chordae submit`, so it needs --repository.")
    fields = json.loads((folder / _DESCRIPTION).read_bytes())
    if fields.pop("format") != FORMAT:
        raise InputError(
            "the client and the cluster run different releases of chordae. Install the same one."
        )
    return Bundle(**fields)


def unpack(folder: Path, into: Path) -> None:
    with tarfile.open(folder / _ARCHIVE) as archive:
        archive.extractall(into, filter="data")


def code_of(study: Study) -> dict[str, str]:
    each = ((stage, *pair) for stage in STAGES for pair in stage_code(stage, study).fingerprint.items())
    return {f"the stage {stage}" if name == "code" else name: value for stage, name, value in each}


def require_same_code(bundle: Bundle, study: Study) -> None:
    """Other code would give results that the sender's own `dvc repro` throws away."""
    ours = code_of(study)
    if different := sorted(name for name in ours | bundle.code if ours.get(name) != bundle.code.get(name)):
        raise InputError(
            f"the cluster's code differs from the client's, in {first_few(different)}. "
            "Install the same release and lock file on both, or rebuild the image."
        )
