"""Find files of weights and read them, without running anything that they hold."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors import SafetensorError
from safetensors.torch import load_file

from chordae.core.hashing import file_hash
from chordae.encoders.encoder import UnusableEncoderError
from chordae_store.keys import is_key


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
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UnusableEncoderError(
            f"{path} is not a checkpoint of tensors and plain values alone, so it is not safe to load"
        ) from error
    except (SafetensorError, RuntimeError, OSError, EOFError, LookupError, ValueError) as error:
        raise UnusableEncoderError(f"{path} is truncated, damaged or not a file of weights") from error
