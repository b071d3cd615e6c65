"""DVC rewrites dvc.lock in place after every stage, so a kill could leave half of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dvc.utils.serialize import _common, _yaml


@contextmanager
def whole_writes() -> Iterator[None]:
    """Each YAML file that DVC writes is replaced whole or not at all."""
    in_place = _common._dump_data

    def by_draft(path: str, data: Any, dumper: Any, fs: Any = None) -> None:
        in_place(draft := f"{path}.draft", data, dumper, fs)
        Path(draft).replace(path)

    with patch.object(_common, "_dump_data", by_draft), patch.object(_yaml, "_dump_data", by_draft):
        yield
