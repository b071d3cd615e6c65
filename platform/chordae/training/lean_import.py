"""Imports what training needs, without the seconds that go to parts which no study uses."""

import sys
from collections.abc import Iterable
from importlib import import_module
from unittest.mock import patch

from chordae.core.device import may_use_gpu
from chordae.core.environment import variables
from chordae.core.parts import Part


def import_for_workers(methods: Iterable[Part[object]] = ()) -> None:
    """For the process that a local Ray's workers are forked from."""
    import_module("chordae.training.ray_trainer")
    if may_use_gpu():  # CUDA would not survive the fork, and DeepSpeed starts it as it is imported
        return
    with variables({"DS_ACCELERATOR": "cpu"}):
        import_deepspeed()
    for module in ("chordae.training.distributed", "chordae.training.deepspeed_engine", "torch._dynamo"):
        import_module(module)
    for method in methods:
        method.load()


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
