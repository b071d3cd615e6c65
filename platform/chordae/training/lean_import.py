"""Imports DeepSpeed without the seconds that go to parts which no study uses."""

import sys
from importlib import import_module
from unittest.mock import patch


def import_deepspeed() -> None:
    # Its autotuner does without MLflow if that import fails, as None makes it.
    hidden = sys.modules.setdefault("mlflow", None) is None  # type: ignore[arg-type]
    try:
        compiler = import_module("deepspeed.runtime.compiler")
    finally:
        if hidden:
            del sys.modules["mlflow"]
    # ZeRO imports Muon only to rule it out, and Muon's decorators would load all of torch's compiler.
    with patch.object(compiler, "compile", lambda: compiler.dummy_decorator):
        import_module("deepspeed.runtime.zero.muon.muon_optimizer")
