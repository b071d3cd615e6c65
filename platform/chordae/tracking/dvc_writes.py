"""DVC rewrites dvc.lock in place after every stage, so a kill could leave half of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dvc.utils.serialize import _common, _yaml

from chordae.core.files import atomic_file


@contextmanager
def atomic_dvc_writes() -> Iterator[None]:
    """Each YAML file that DVC writes is replaced whole or not at all."""
    in_place = _common._dump_data

    def atomically(path: str, data: Any, dumper: Any, fs: Any = None) -> None:
        with atomic_file(Path(path)) as draft:
            in_place(str(draft), data, dumper, fs)

    with patch.object(_common, "_dump_data", atomically), patch.object(_yaml, "_dump_data", atomically):
        yield
