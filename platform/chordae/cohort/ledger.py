"""The ledger of splits. It only grows, and remembers patients who have left the cohort."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chordae.errors import InputError

FORMAT = 1


@dataclass(frozen=True)
class Ledger:
    rule: dict[str, Any]  # the `split` parameters that it was drawn with
    splits: dict[str, str]  # by patient
    folds: dict[str, int]  # by development patient
    owners: dict[str, str]  # the first patient of each recording, by its hash

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps({"format": FORMAT, **vars(self)}, indent=1, sort_keys=True))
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
