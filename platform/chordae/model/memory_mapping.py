"""Arrays that are mapped from a temporary file, as the store's are from a kept one, and so take no memory."""

import tempfile
from collections.abc import Iterable

import numpy as np
import pyarrow as pa


def stack_on_disk(parts: Iterable[np.ndarray]) -> np.ndarray:
    """One or more parts of one shape, stacked."""
    with tempfile.NamedTemporaryFile() as file:
        for part in parts:
            file.write(part.tobytes())
        file.flush()
        with pa.memory_map(file.name) as mapped:  # NumPy's own map would keep a descriptor open
            return np.frombuffer(mapped.read_buffer(), part.dtype).reshape(-1, *part.shape)
