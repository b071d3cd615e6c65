"""A study's part of the DVC remote: its data and outputs, and what its last job published."""

import json
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dvc.config import NoRemoteError
from dvc.repo import Repo

from chordae.cohort.ledger import Ledger
from chordae.core.errors import BusyError, ClusterError, InputError
from chordae.core.privacy import close_folder, withheld
from chordae.core.workspace import Workspace
from chordae.tracking.dvc import dvc_repo, locked_stages

Result = TypeVar("Result")

_PAUSES = (2, 8, 20)  # seconds, besides the retries of DVC's own S3 client


@dataclass(frozen=True)
class Remote:
    workspace: Workspace
    study: str

    def stages(self) -> dict[str, Any]:
        """The study's entries in dvc.lock."""
        locked = locked_stages(self.workspace)
        return {name: entry for name, entry in locked.items() if name.endswith(f"@{self.study}")}

    def push(self) -> None:
        def push(repo: Repo) -> None:
            objects = repo.cloud.get_remote().odb
            # DVC lets everyone read each object, and an earlier push may have left their folders open.
            if objects.fs.protocol == "local" and Path(objects.path).exists():
                close_folder(Path(objects.path), withheld())
            repo.push(self._targets(repo) + self._versions())

        self._with_retries("push", push)

    def pull(self, *, sources: bool) -> None:
        """The outputs, and either the data, for a job, or the versions' files. All are overwritten."""

        def pull(repo: Repo) -> None:
            if targets := self._targets(repo) if sources else self._known(repo) + self._versions():
                repo.pull(targets, force=True)

        self._with_retries("pull", pull)

    def pull_pointer(self, pointer: Path) -> None:
        self._with_retries("pull", lambda repo: repo.pull([str(pointer)], force=True))

    def published(self) -> dict[str, Any] | None:
        def read(repo: Repo) -> Any:
            files, path = self._record(repo)
            return json.loads(files.cat_file(path)) if files.exists(path) else None

        return self._with_retries("read", read)

    def publish(self, record: dict[str, Any]) -> None:
        def write(repo: Repo) -> None:
            files, path = self._record(repo)
            with tempfile.NamedTemporaryFile("w") as draft:
                json.dump(record, draft, indent=1)
                draft.flush()
                files.put_file(draft.name, path)

        self._with_retries("write", write)

    def ledger(self, stages: dict[str, Any]) -> Ledger | None:
        """The one that these entries of a lock record."""
        outputs = stages.get(f"split@{self.study}", {}).get("outs", ())
        md5 = next((own["md5"] for own in outputs if own["path"].endswith("/ledger.json")), None)

        def read(repo: Repo) -> Ledger:
            objects = repo.cloud.get_remote().odb
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "ledger.json").write_bytes(objects.fs.cat_file(objects.oid_to_path(md5)))
                return Ledger.load(Path(scratch, "ledger.json"))

        return self._with_retries("read", read) if md5 else None

    def _record(self, repo: Repo) -> tuple[Any, str]:
        remote = repo.cloud.get_remote()
        return remote.fs, remote.fs.join(remote.path, "chordae", f"{self.study}.json")

    def _known(self, repo: Repo) -> list[str]:
        locked = self.stages()
        return [stage.addressing for stage in repo.index.stages if stage.addressing in locked]

    def _versions(self) -> list[str]:
        return list(map(str, self.workspace.version_pointers()))

    def _targets(self, repo: Repo) -> list[str]:
        """With every pointer but those to versions and to other studies' data: weights have them too."""
        sources = {Path(stage.path) for stage in repo.index.stages if stage.is_data_source}
        pointers = sorted(sources - set(self.workspace.version_pointers()))
        data = self.workspace.data(self.study)
        return self._known(repo) + [
            str(path) for path in pointers if path.parent != data.parent or path.stem == data.name
        ]

    def _with_retries(self, verb: str, request: Callable[[Repo], Result]) -> Result:
        pauses = iter(_PAUSES)
        while True:
            try:
                # DVC names a stage by the way to it from the working folder.
                with chdir(self.workspace.root), dvc_repo(self.workspace) as repo:
                    repo.cloud.get_remote()
                    return request(repo)
            except NoRemoteError:
                raise InputError(
                    "a job gets its data from the DVC remote, and there is none. "
                    "Run `dvc remote add --default storage s3://BUCKET/dvc`, and commit .dvc/config."
                ) from None
            except Exception as error:  # each kind of remote raises its own
                if isinstance(error, InputError) and not isinstance(error, BusyError):
                    raise
                if (pause := next(pauses, None)) is None or isinstance(error, PermissionError):
                    raise ClusterError(f"DVC's remote: could not {verb}: {error}") from error
            time.sleep(pause)
