"""Arrays that are mapped from a temporary file, as the store's are from a kept one, and so take no memory."""

import tempfile
from collections.abc import Iterable

import numpy as np


def stack_on_disk(parts: Iterable[np.ndarray]) -> np.ndarray:
    """One or more parts of one shape, stacked."""
    with tempfile.NamedTemporaryFile() as file:
        for part in parts:
            file.write(part.tobytes())
        file.flush()
        try:
            from pyarrow import memory_map  # NumPy's own map keeps a descriptor open
        except ImportError:  # in an exported model
            return np.memmap(file, part.dtype, "r").reshape(-1, *part.shape)
        with memory_map(file.name) as mapped:
            return np.frombuffer(mapped.read_buffer(), part.dtype).reshape(-1, *part.shape)
