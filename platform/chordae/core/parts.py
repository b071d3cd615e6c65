"""References to code that is imported only when it is needed."""

from dataclasses import dataclass
from importlib import import_module
from typing import Generic, TypeVar

ENTRY_POINT_GROUP = "chordae.pipelines"
Value = TypeVar("Value")


@dataclass(frozen=True)
class Part(Generic[Value]):
    """A reference, `module:name`. A stage imports, and reruns for changes in, only the parts that it uses."""

    reference: str

    @property
    def module(self) -> str:
        return self.reference.partition(":")[0]

    def load(self) -> Value:
        return getattr(import_module(self.module), self.reference.partition(":")[2])
