"""The ledger of splits. It only grows, and remembers patients who have left the cohort."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from chordae.errors import InputError
from chordae.workspace.provenance import dvc_hash

FORMAT = 1


@dataclass(frozen=True)
class Ledger:
    rule: dict[str, Any]  # the `split` parameters that it was drawn with
    splits: dict[str, str]  # by patient
    folds: dict[str, int]  # by development patient
    owners: dict[str, str]  # the first patient of each recording, by its hash
    # By stratum, the fraction of a patient that the gate is still owed. None until the study retrains.
    owed_to_gate: dict[str, float] | None = None
    lineage: list[str] = field(default_factory=list)  # DVC's hash of each ledger that this one grew from

    def extends(self, other: "Ledger") -> bool:
        return other.splits.items() <= self.splits.items()

    def save(self, path: Path) -> None:
        """Any other ledger at `path` becomes this one's parent."""
        is_new = path.exists() and Ledger.load(path) != self
        saved = replace(self, lineage=[*self.lineage, dvc_hash(path)]) if is_new else self
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps({"format": FORMAT, **vars(saved)}, indent=1, sort_keys=True))
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format")) != FORMAT:
                raise InputError(f"{path} has format {version}, and this release reads {FORMAT}: upgrade.")
            return cls(**fields)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Restore it with `dvc checkout --force {path}`.") from None
