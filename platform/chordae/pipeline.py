"""What a pipeline supplies to the platform, and how it is found."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from chordae.core.errors import InputError
from chordae.core.params import Strict
from chordae.core.parts import ENTRY_POINT_GROUP, Part
from chordae.tasks.data import Data

if TYPE_CHECKING:
    import pandas as pd


def check_class_name(name: str) -> str:
    if not re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+", name):
        raise ValueError("name a class, as in my_networks.py:TinyNet or package.module:Class")
    return name


# Left out of a dump when null, so that a study without one keeps the identity of its versions.
OptionalClassName = Annotated[
    Annotated[str, AfterValidator(check_class_name)] | None, Field(exclude_if=lambda name: name is None)
]


class ModelParams(Strict):
    """The base of a pipeline's `model` section."""

    @property
    def representation(self) -> str | None:
        """The name of the stored arrays that this model reads, if any, such as an encoder's."""
        return "arrays"

    @property
    def weight_files(self) -> Path | None:
        """A file or folder that the parameters name, whose content can change while they do not."""
        return None

    @property
    def custom_network(self) -> str | None:
        """The name of a user's class that takes the place of the pipeline's network, if any."""
        return None

    @property
    def network_file(self) -> Path | None:
        place = (self.custom_network or "").rpartition(":")[0]
        return Path(place) if place.endswith(".py") else None

    @property
    def pretext(self) -> Strict | None:
        """All that this model's pretraining depends on, if it has any. Models that agree share one."""
        return None

    def check(self, data: Data) -> None:
        """Raise a ValueError if this model cannot learn from such data."""

    def covariates(self, data: Data) -> tuple[str, ...]:
        """The covariates that this model takes as input."""
        return ()

    def exclusions(self, examinations: "pd.DataFrame") -> "dict[str, pd.Series]":
        """By cause, the examinations that this model does not score. It may read only its covariates."""
        return {}


@dataclass(frozen=True)
class Pipeline:
    """Each comment says what a part refers to. `chordae.model` defines the classes that they name."""

    presets: Path  # <preset>.yaml, and datasets/<data set>.yaml with what a data set changes in them
    preparation_params: Part[type[Strict]]
    model_params: Part[type[ModelParams]]
    synthesise: Part[Callable[..., None]]  # (folder, patients=..., seed=...)
    representation: Part  # a Representation
    method: Part  # a subclass of Method
    sections: Part | None = None  # (Findings): its own sections of the report
    # (the data set's folder and, if it is listed under `definitions`, a file of rules): a Table or a Dataset
    datasets: Mapping[str, Part] = field(default_factory=dict)
    definitions: Mapping[str, Path] = field(default_factory=dict)
    # (manifest, its folder, wanted covariates, missing codes): the manifest as the model needs it
    complete: Part | None = None
    # (a new study's parameters): changes them to suit its labels, and yields a line for each change
    for_labels: Part | None = None
    planning: Part | None = None  # the Rules by which `init` suits the `small` preset to a cohort and a time
    segments: bool = False  # whether it learns masks, and not labels
    # By data set, the structures that `--label NAME` knows, each with what would follow `NAME=`.
    structures: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    pretraining_params: Part | None = None  # a subclass of Pretraining
    pretraining: Part | None = None  # a subclass of Pretext
    importer: Part | None = None  # (a released checkpoint's path): an Imported model
    export: Part | None = None  # (a SavedModel, its folder): an Export
    format: int = 1  # raise it with a change that would make a saved model score otherwise


def find_pipeline(name: str) -> Pipeline:
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        raise InputError(f"there is no pipeline {name!r}. Installed: {', '.join(sorted(installed.names))}.")
    return installed[name].load()
