"""A model, an encoder or a checkpoint to start from, as it was when it was looked up. It needs no torch."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from chordae.cohort import lineage
from chordae.cohort.lineage import Lineage
from chordae.core.errors import InputError, require_format
from chordae.core.files import write_json

FORMAT = 1
OTHER_SITE = "#other-site"  # after a name: its patients' identifiers are unrelated to this study's
SUPERVISED = "supervised"  # a file beside an encoder that learnt from labels
INHERITED = "inherited"  # and beside one whose ancestors saw recordings that it does not list
_FILE = "start.json"


@dataclass(frozen=True)
class PinnedStart:
    title: str  # it holds no path
    path: Path  # a model's folder, an encoder's, or a file
    lineage: Lineage
    made_with: str | None = None  # for a registered encoder, the name of the model of the same run
    private: tuple[Path, ...] = ()  # the files that named its patients

    @property
    def is_model(self) -> bool:
        return (self.path / "model.json").is_file()

    @property
    def pipeline(self) -> str | None:
        return self.read("model.json")["pipeline"] if self.is_model else None

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors" if self.path.is_dir() else self.path

    @property
    def encoder_identity(self) -> str | None:
        """Its own or, for a model, that of the frozen encoder whose features it learnt from."""
        name = "encoder/encoder.json" if self.is_model else "encoder.json"
        return self.read(name)["identity"] if (self.path / name).is_file() else None

    def require_pipeline(self, name: str) -> None:
        if self.pipeline not in (None, name):
            raise InputError(f"{self.title} is a model of {self.pipeline}, and not of {name}.")

    def read(self, name: str) -> Any:
        return json.loads((self.path / name).read_bytes())

    def save(self, folder: Path) -> None:
        """All that training needs, which leaves out the weights of a model's frozen encoder."""
        name = "weights" + self.path.suffix if self.path.is_file() else "source"
        for file in filter(Path.is_file, (self.path, *self.path.rglob("*"))):
            if file == self.weights or file.suffix != ".safetensors":
                (copy := folder / name / file.relative_to(self.path)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(file, copy)
        self.lineage.save(folder / lineage.FILE)
        write_json(folder / _FILE, {"format": FORMAT, "title": self.title, "path": name})

    @staticmethod
    def is_saved_in(folder: Path) -> bool:
        return (folder / _FILE).is_file()

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = json.loads((folder / _FILE).read_bytes())
        require_format(saved["format"], FORMAT, folder)
        path, patients = folder / Path(saved["path"]).name, folder / lineage.FILE
        return cls(saved["title"], path, Lineage.load(patients), private=(patients,))


def encoder_in(folder: Path) -> Path | None:
    """The folder itself, or else the one in it."""
    return next((place for place in (folder, folder / "encoder") if (place / "encoder.json").is_file()), None)
