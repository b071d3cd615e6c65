"""The very version that a reference names now. An alias may move at any moment."""

from dataclasses import dataclass
from pathlib import Path

from chordae.tracking.lookup import download_model, name_and_number


@dataclass(frozen=True)
class Pinned:
    reference: str  # NAME/VERSION, or a folder
    name: str | None = None
    version: int | None = None

    @classmethod
    def of(cls, reference: str) -> "Pinned":
        if Path(reference).is_dir():
            return cls(reference)
        name, number = name_and_number(reference)
        return cls(f"{name}/{number}", name, number)

    @property
    def title(self) -> str:
        """It holds no path."""
        return self.reference if self.name else "an unregistered model"

    def folder(self) -> Path:
        return download_model(self.reference) if self.name else Path(self.reference)
