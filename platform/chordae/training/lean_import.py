"""Imports DeepSpeed in half the time."""

import sys
from importlib import import_module
from types import ModuleType

# Both are optional: one serves its autotuner, and the other operators that are never compiled here.
_UNUSED = ("mlflow", "cpuinfo")


def import_deepspeed() -> ModuleType:
    hidden = [name for name in _UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail
    try:
        return import_module("deepspeed")
    finally:
        for name in hidden:
            del sys.modules[name]
