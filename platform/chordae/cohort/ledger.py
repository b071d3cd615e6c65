"""The ledger of splits. It only grows, and remembers patients who have left the cohort."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from chordae.core.errors import InputError, require_format
from chordae.core.files import atomic_file
from chordae.core.hashing import dvc_hash
from chordae.core.workspace import Workspace

FORMAT = 1


def ledger_path(workspace: Workspace, study: str) -> Path:
    return workspace.results(study) / "ledger.json"


@dataclass(frozen=True)
class Ledger:
    rule: dict[str, Any]  # the `split` parameters that it was drawn with
    splits: dict[str, str]  # by patient
    folds: dict[str, int]  # by development patient
    owners: dict[str, str]  # the latest patient of each recording, by its hash
    # By stratum, the fraction of a patient that the gate is still owed. None until there is a version.
    owed_to_gate: dict[str, float] | None = None
    lineage: list[str] = field(default_factory=list)  # DVC's hash of each ledger that this one grew from

    def extends(self, other: "Ledger") -> bool:
        return other.splits.items() <= self.splits.items()

    def save(self, path: Path) -> None:
        """Any other file at `path` becomes this one's parent."""
        saved = self
        if path.exists() and path.read_text() != self._text():
            parent = Ledger.load(path)
            # A lineage vouches that nothing which was once in development is held out now.
            intact = parent._recording_splits().items() <= self._recording_splits().items()
            saved = replace(self, lineage=[*self.lineage, dvc_hash(path)] if intact else [])
        with atomic_file(path) as draft:
            draft.write_text(saved._text())

    def _text(self) -> str:
        return json.dumps({"format": FORMAT, **vars(self)}, indent=1, sort_keys=True)

    def _recording_splits(self) -> dict[str, str | None]:
        return {sha256: self.splits.get(patient) for sha256, patient in self.owners.items()}

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        try:
            fields = json.loads(path.read_bytes())
            require_format(fields.pop("format"), FORMAT, path)
            return cls(**fields)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Restore it with `dvc checkout --force {path}`.") from None
