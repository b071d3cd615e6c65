"""Where things lie in a workspace."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from chordae.core.environment import working_folder
from chordae.core.errors import InputError, NoWorkspaceError, require_format
from chordae.core.shared_storage import shared

if TYPE_CHECKING:
    from chordae_store import Store

FORMAT = 1
KEYS_FILE = "keys.json"


def in_experiment() -> bool:
    return "DVC_EXP_BASELINE_REV" in os.environ


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> "Workspace":
        """The workspace that holds the working folder."""
        start = working_folder()
        for folder in (start, *start.parents):
            if (folder / "dvc.yaml").is_file() and (folder / "params.yaml").is_file():
                for stated in re.findall(rb"chordae_format\W+(\d+)", (folder / "dvc.yaml").read_bytes()):
                    require_format(int(stated), FORMAT, f"the workspace {folder}")
                return cls(folder)
        raise NoWorkspaceError(
            f"{start} is not in a workspace: there is no dvc.yaml and params.yaml here or above. "
            "Change into one, or make one with `chordae init`."
        )

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def is_demo(self) -> bool:
        """chordae's own repository, whose studies draw their data. No result of theirs belongs in git."""
        stages = self.root / "dvc.yaml"
        return stages.exists() and b"chordae stage synthesise" in stages.read_bytes()

    @property
    def original(self) -> "Workspace":
        """A queued DVC experiment runs in a copy, and shares the original's state and registry."""
        return Workspace(Path(os.environ["DVC_ROOT"])) if in_experiment() else self

    @property
    def state(self) -> Path:
        """Logs, the store and MLflow."""
        return self.original.root / ".chordae"

    @property
    def registry(self) -> Path:
        return self.original.root / "registry"

    @property
    def checkpoints(self) -> Path:
        return self.state / "checkpoints"

    @property
    def recalibrations(self) -> Path:
        return self.state / "recalibrations"

    def data(self, study: str) -> Path:
        return self.root / "data" / study

    def pointer(self, study: str) -> Path:
        return self.root / "data" / f"{study}.dvc"

    def inventory(self, study: str) -> Path:
        return self.data(study) / "chordae-inventory.parquet"

    def source_link(self, study: str) -> Path:
        return self.state / "sources" / study

    def source(self, study: str) -> Path:
        """The study's files: its data or, where that is an inventory, the link to where they lie."""
        if not self.inventory(study).exists():
            return self.data(study)
        if not self.source_link(study).exists():
            raise InputError(
                f"data/{study} is an inventory, and its files are not where this machine last saw them. "
                f"Say where they lie, with `chordae source {study} FOLDER`."
            )
        return self.source_link(study)

    def results(self, study: str) -> Path:
        return self.root / "results" / study

    def log(self, name: str) -> Path:
        return self.state / "logs" / f"{name}.log"

    def history(self, name: str) -> Path:
        return self.registry / name / "history.json"

    def recorded_models(self) -> list[str]:
        return sorted(path.parent.name for path in self.registry.glob("*/history.json"))

    def version_pointers(self, name: str = "*") -> list[Path]:
        """DVC's pointers to all that the recorded versions need."""
        return sorted(self.registry.glob(f"{name}/*/*.dvc"))

    def history_paths(self) -> list[str]:
        """For git. Anything else in `registry/` is the user's own, and may well be a table of patients."""
        return [f"registry/{name}" for name in (".gitignore", *self.recorded_models())]

    def lock(self, purpose: str) -> Path:
        return self.state / "locks" / f"{purpose}.lock"

    def store(self) -> "Store":
        from chordae_store import store_at

        return store_at(shared("store") or str(self.state / "store"))

    def keys_in_use(self) -> set[str]:
        """Each stage that uses the store lists its keys, as {group: {name: key}}."""
        listings = (json.loads(path.read_bytes()) for path in self.root.glob(f"results/*/*/{KEYS_FILE}"))
        return {key for listing in listings for group in listing.values() for key in group.values()}
