"""What a model started from, as its layout keeps it. It names no patient, and needs no torch."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from chordae.report.formatting import listing

START = "chordae.start"


@dataclass(frozen=True)
class StartRecord:
    source: str
    sha256: str
    kept: int  # learnt values
    total: int
    new: list[str]  # modules of the network
    unused: list[str]  # modules of the source
    new_head: str | None  # why, if it has one
    origins: list[int] = field(default_factory=list)  # for each member, the fold of the one that it began as

    @classmethod
    def of_folder(cls, folder: Path) -> Self | None:
        """That of a saved ensemble or model."""
        return cls.of_layout(json.loads((folder / "ensemble.json").read_bytes())["layout"])

    @classmethod
    def of_layout(cls, layout: dict[str, Any]) -> Self | None:
        return cls(**layout[START]) if START in layout else None

    def gave(self, module: str) -> bool:
        """Whether all of a member's module, as in `f.backbone`, came from the source."""
        return not any(
            f"{module}.".startswith(f"{each}.") or each.startswith(f"{module}.") for each in self.new
        )

    def as_layout(self) -> dict[str, Any]:
        return {START: asdict(self)}

    def __str__(self) -> str:
        sentences = [
            f"Training started from {self.source}, which gave {self.kept:,} of {self.total:,} weights"
        ]
        if self.new_head:
            sentences.append(f"The head is new, since {self.new_head}")
        if self.new:
            sentences.append(f"Not taken from it: {listing(self.new)}")
        if self.unused:
            sentences.append(f"Not used of it: {listing(self.unused)}")
        return ". ".join(sentences) + "."
