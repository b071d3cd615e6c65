"""Puts back the process-wide settings of a program that calls chordae, such as a notebook."""

import logging
import os
import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from chordae.core.privacy import restoring_umask

# Calls that overlapped would restore each other's settings, and one could widen the other's umask.
_ONE_CALL = threading.RLock()


@contextmanager
def host_preserved() -> Iterator[None]:
    with _ONE_CALL, restoring_umask(), warnings.catch_warnings(), ExitStack() as undo:
        undo.callback(_restore_environment, dict(os.environ))
        for name in ("stdout", "stderr"):  # DVC wraps them as it is imported
            undo.callback(setattr, sys, name, getattr(sys, name))
        # Chordae silences DVC's progress bars, perhaps before anyone else has named their logger.
        for logger in (
            logging.root,
            logging.getLogger("dvc.progress"),
            *logging.root.manager.loggerDict.values(),
        ):
            if isinstance(logger, logging.Logger):
                saved = logger.level, list(logger.handlers), logger.propagate, logger.disabled
                undo.callback(_restore_logger, logger, *saved)
        undo.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy.random"):
            undo.callback(numpy.set_state, numpy.get_state(legacy=False))
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
            undo.enter_context(torch.random.fork_rng(devices=gpus))
            undo.callback(torch.set_num_threads, torch.get_num_threads())
        yield


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})


def _restore_logger(
    logger: logging.Logger, level: int, handlers: list[logging.Handler], propagate: bool, disabled: bool
) -> None:
    if logger.level != level:  # setting it clears every logger's cache
        logger.setLevel(level)
    logger.handlers, logger.propagate, logger.disabled = handlers, propagate, disabled
