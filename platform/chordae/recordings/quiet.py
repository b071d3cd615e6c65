"""ITK, libtiff and nibabel print their own complaints about a damaged file, some past `sys.stderr`."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDERR = 2
_ONE_AT_A_TIME = threading.RLock()  # or one thread would restore what another had put there


@contextmanager
def noise_hidden() -> Iterator[None]:
    """It silences the whole process, so put only the library's call inside."""
    with _ONE_AT_A_TIME, Path(os.devnull).open("wb") as nowhere, warnings.catch_warnings(action="ignore"):
        shown, disabled = os.dup(_STDERR), logging.root.manager.disable
        logging.disable()  # a notebook shows what Pillow and nibabel log by another way
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(shown, _STDERR)
            os.close(shown)
            logging.disable(disabled)
