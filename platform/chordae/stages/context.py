"""What every stage is given."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chordae.errors import InputError
from chordae.params.study import Study
from chordae.workspace.layout import Workspace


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

    @contextmanager
    def output(self, name: str) -> Iterator[Path]:
        """A draft folder that replaces the output only if the stage succeeds."""
        final, draft = self.results / name, self.results / f"{name}.unfinished"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        yield draft
        shutil.rmtree(final, ignore_errors=True)
        draft.rename(final)


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1))
