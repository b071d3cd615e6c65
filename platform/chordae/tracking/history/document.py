"""`registry/<name>/history.json`: a model's versions, aliases and decisions. It names no patient."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from chordae.core.errors import InputError, require_format
from chordae_store import unfinished

FORMAT = 1
Hex = Annotated[str, Field(pattern=r"^[0-9a-f]{32,64}$")]  # it becomes a folder's name


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Run(_Part):
    """An MLflow run, under the id that it first had."""

    id: Hex
    experiment: str
    name: str
    status: str
    start: int  # milliseconds since 1970
    end: int | None
    tags: dict[str, str]
    params: dict[str, str]
    metrics: dict[str, list[tuple[int, float, int]]]  # step, value and time
    nested: list["Run"] = []
    documents: dict[str, Any] = {}  # a decision's JSON artifacts, by name


class Version(_Part):
    number: int
    sha256: Hex
    run: Hex
    latest_run: Hex | None  # its newest evaluation
    tags: dict[str, str]
    description: str


class History(_Part):
    revision: int = 0  # rises with every change
    created: int  # milliseconds since 1970. It tells two models of one name apart
    last_version: int  # deleted or not, since a number is never given twice
    aliases: dict[str, int]
    tags: dict[str, str]
    versions: list[Version]
    decisions: list[Run]

    @property
    def digest(self) -> str:
        content = json.dumps(self.model_dump(exclude={"revision"}), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def folders(self) -> set[str]:
        """Those beside the file that its versions need. DVC tracks each, so `dvc gc` spares them."""
        runs = (run for version in self.versions for run in (version.run, version.latest_run) if run)
        return {*(model_folder(version.sha256) for version in self.versions), *map(run_folder, runs)}

    def beyond(self, other: "History") -> list[str]:
        """In words, the versions and decisions that `other` has never had."""
        hashes, known = (
            {each.number: each.sha256 for each in other.versions},
            {run.id for run in other.decisions},
        )
        versions = (
            f"version {each.number}"
            for each in self.versions
            if each.number > other.last_version or hashes.get(each.number, each.sha256) != each.sha256
        )
        return [*versions, *(repr(run.name) for run in self.decisions if run.id not in known)]

    def save(self, path: Path) -> None:
        # Any two changes touch the digest's line, so git never merges them in silence.
        fields = {"format": FORMAT, "digest": self.digest, **self.model_dump()}
        with unfinished.writing(path, path.parent) as file:
            file.write(f"{json.dumps(fields, indent=1, ensure_ascii=False)}\n".encode())

    @classmethod
    def load(cls, path: Path) -> "History | None":
        return cls.parse(path.read_bytes(), path) if path.exists() else None

    @classmethod
    def parse(cls, content: bytes | str, path: Path) -> "History":
        try:
            fields = json.loads(content)
            require_format(fields.pop("format"), FORMAT, path)
            del fields["digest"]
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{path} is damaged, or git has left a conflict in it because two clones have diverged. "
                "Two histories cannot be merged, so take one of them whole, as with "
                f"`git checkout origin/HEAD -- registry/{path.parent.name}`, and run `chordae sync`."
            ) from None


def model_folder(sha256: str) -> str:
    return f"models/{sha256[:16]}"


def run_folder(run: str) -> str:
    return f"runs/{run}"
