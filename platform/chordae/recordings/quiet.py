"""Pillow and nibabel log and warn about a damaged file, whose cause is given in their place."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_IS_READING = ContextVar("is_reading", default=False)  # in this thread: others go on logging


@contextmanager
def noise_hidden(logger: str) -> Iterator[None]:
    """What this logger is told, and the warnings of its package."""
    logging.getLogger(logger).addFilter(_is_shown)
    before = _IS_READING.set(True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=logger.partition(".")[0])
            yield
    finally:
        _IS_READING.reset(before)


def _is_shown(record: logging.LogRecord) -> bool:
    return not _IS_READING.get()
