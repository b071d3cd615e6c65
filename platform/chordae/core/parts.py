"""References to code that is imported only when it is needed."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

from chordae.core.errors import InputError

ENTRY_POINT_GROUP = "chordae.pipelines"
Value = TypeVar("Value")
_imported = cache(import_module)  # scoring one examination asks for hundreds of parts


@dataclass(frozen=True)
class Part(Generic[Value]):
    """A reference, `module:name`. A stage imports, and reruns for changes in, only the parts that it uses."""

    reference: str

    @property
    def module(self) -> str:
        return self.reference.partition(":")[0]

    def load(self) -> Value:
        return getattr(_imported(self.module), self.reference.partition(":")[2])


def load_plugin(group: str, name: str, noun: str) -> Any:
    """What an installed package offers under this name, in a group of entry points."""
    installed = entry_points(group=group)
    if name not in installed.names:
        raise InputError(f"there is no {noun} {name!r}. Installed: {', '.join(sorted(installed.names))}.")
    return installed[name].load()
