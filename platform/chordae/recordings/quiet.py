"""ITK and libtiff print their complaints about a damaged file themselves, past Python's `sys.stderr`."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDERR = 2
_ONE_AT_A_TIME = threading.RLock()  # or one thread would restore what another had put there


@contextmanager
def native_errors_hidden() -> Iterator[None]:
    """It silences the whole process, so put only the library's call inside."""
    with _ONE_AT_A_TIME, Path(os.devnull).open("wb") as nowhere:
        shown = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(shown, _STDERR)
            os.close(shown)
