"""Find files of weights and read them, without running anything that they hold."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors import SafetensorError
from safetensors.torch import load_file

from chordae.core.hashing import file_hash
from chordae.encoders.encoder import UnusableEncoderError
from chordae.encoders.names import ON_HUB
from chordae_store.keys import is_key

# A training checkpoint often holds a score as a NumPy number, which NumPy 1 pickled under another name.
_SCALAR: Any = np.float64(0).__reduce__()[0]
_NUMBERS: list[Any] = [
    *(_SCALAR, (_SCALAR, "numpy.core.multiarray.scalar"), np.dtype),
    *(np.dtypes.Float64DType, np.dtypes.Float32DType, np.dtypes.Int64DType),
]


def named_file(place: str, *usual: str) -> Path:
    """A file or hf:OWNER/MODEL/FILE. Of a folder, or of hf:OWNER/MODEL, the first usual file that it has."""
    if not place.startswith(ON_HUB):
        path = Path(place).expanduser()
        inside = [path / name for name in usual if path.is_dir()]
        return next(filter(Path.is_file, inside), inside[0] if inside else path)
    parts = place.removeprefix(ON_HUB).split("/", 2)
    if len(parts) < 2 or not (files := parts[2:] or usual):
        raise UnusableEncoderError("a file on Hugging Face is named hf:OWNER/MODEL/FILE")
    return hub_file("/".join(parts[:2]), *files)


def hub_file(repository: str, *alternatives: str, revision: str | None = None) -> Path:
    """The first of these files that a Hugging Face repository has. A cached one costs no request."""
    path = _hub_file(repository, alternatives, revision)
    # The cache links a large file's name to its SHA-256, and never looks at its content again.
    published = path.readlink().name if path.is_symlink() else ""
    if is_key(published) and file_hash(path) != published:
        raise UnusableEncoderError(f"{path.resolve()} is damaged. Delete it, and it is downloaded again")
    return path


def _hub_file(repository: str, alternatives: Sequence[str], revision: str | None) -> Path:
    for name in alternatives:
        if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
            return Path(cached)
    for name in alternatives:
        try:
            return Path(hf_hub_download(repository, name, revision=revision))
        except RemoteEntryNotFoundError:
            continue
        except Exception as error:  # the hub's own errors, its HTTP client's and the disk's share no base
            cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
            raise UnusableEncoderError(
                f"{repository} is not in the Hugging Face cache and could not be downloaded ({cause})"
            ) from error
    raise UnusableEncoderError(f"{repository} has no {' or '.join(alternatives)} on Hugging Face")


def read_weights(path: Path) -> Any:
    if not path.is_file():
        raise UnusableEncoderError(f"there is no file {path}")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals(_NUMBERS):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UnusableEncoderError(
            f"{path} is not a checkpoint of tensors and plain values alone, so it is not safe to load"
        ) from error
    except (SafetensorError, RuntimeError, OSError, EOFError, LookupError, ValueError) as error:
        raise UnusableEncoderError(f"{path} is truncated, damaged or not a file of weights") from error
