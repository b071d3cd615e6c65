"""What every stage is given."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chordae.core.errors import InputError
from chordae.core.files import atomic_folder
from chordae.core.workspace import Workspace
from chordae.study.params import Study


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    study: Study

    @property
    def data(self) -> Path:
        return self.workspace.source(self.study.name)

    @property
    def definitions(self) -> Path | None:
        return Path(name) if (name := self.study.data.definitions) else None

    @property
    def results(self) -> Path:
        return self.workspace.results(self.study.name)

    @property
    def readers(self) -> Path | None:
        name = self.study.evaluate.readers
        if name and not (self.data / name).is_file():
            raise InputError(f"{self.study.name}.evaluate.readers: there is no file {self.data / name}.")
        return self.data / name if name else None

    def read(self, name: str) -> Any:
        return json.loads((self.results / name).read_bytes())

    def output(self, name: str) -> AbstractContextManager[Path]:
        """A draft folder that replaces the output only if the stage succeeds."""
        return atomic_folder(self.results / name)
