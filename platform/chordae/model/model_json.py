"""A saved model's `model.json`, with hashes of itself and the files beside it. It needs no torch."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from chordae.core.errors import InputError, require_format
from chordae.core.files import write_json
from chordae.core.hashing import file_hash, folder_hash
from chordae_store import key_of

FORMAT = 2  # format 1 is read as it is
FILE = "model.json"
HASHES = "sha256"  # by file. A model that 0.1.0 saved has none
LEARNT_FILES = ("ensemble.json", "weights.safetensors")
NETWORK_FILE = "network-{}.py"  # a user's code, by its hash, which ensemble.json holds
_REFERENCE = "reference.json"
# Drift's reference changes no score, and an encoder's description holds the hash of its weights.
_NOT_HASHED = (FILE, _REFERENCE, "encoder/weights.safetensors")
_RESTORE = "Restore it from DVC or a backup."


def read_description(folder: Path) -> dict[str, Any]:
    """A migration belongs here, and in memory alone: the files' hashes name versions and their logs."""
    if not (folder / FILE).is_file():
        raise InputError(f"{folder} is not a chordae model: it has no {FILE}.")
    try:
        saved = json.loads((folder / FILE).read_bytes())
        require_format(FORMAT if saved["format"] == 1 else saved["format"], FORMAT, "the model")
        intact = HASHES not in saved or saved[HASHES][FILE] == _hash_of(saved)
    except (ValueError, KeyError, TypeError):
        intact = False
    if not intact:
        raise _damaged(folder, FILE)
    return saved


def write_description(folder: Path, description: dict[str, Any]) -> None:
    """After the other files. Hashes that it already has are kept, so that no damage becomes the norm."""
    saved: dict[str, Any] = description | {"format": FORMAT}
    if HASHES not in saved:
        files = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file())
        saved[HASHES] = {name: file_hash(folder / name) for name in files if name not in _NOT_HASHED}
    saved[HASHES] = saved[HASHES] | {FILE: _hash_of(saved)}
    write_json(folder / FILE, saved)


def training_quantiles(folder: Path) -> dict[str, list[float]]:
    """Of each numeric covariate that the model's reference describes. An imported model has none."""
    return training_values(folder, ("at most",))


def training_values(folder: Path, relations: tuple[str, ...] = ("at most", "is")) -> dict[str, list[Any]]:
    """Those quantiles, and the common levels of each category."""
    try:
        described = json.loads((folder / _REFERENCE).read_bytes())["distributions"]["covariates"]
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder, _REFERENCE) from None
    return {
        name: [share["value"] for share in covariate["shares"] if share["relation"] in relations]
        for name, covariate in described.items()
    }


def empty_predictions(outputs: dict[str, str]) -> pd.DataFrame:
    """With no row. `outputs` is the description's: NumPy's kind of each column."""
    kinds = {"patient_id": "O", "exam_id": "O"} | outputs
    types = {name: {"f": float, "i": int, "b": bool}.get(kind, "str") for name, kind in kinds.items()}
    return pd.DataFrame(columns=list(kinds)).astype(types)


def require_intact(folder: Path, description: dict[str, Any]) -> None:
    """A weight with a flipped bit loads, and gives scores that look like any others."""
    for name, sha256 in description.get(HASHES, {}).items():
        if name != FILE and not ((folder / name).is_file() and file_hash(folder / name) == sha256):
            raise _damaged(folder, name)


def require_as_registered(folder: Path, sha256: str | None, version: str) -> None:
    """`sha256` is the registry's hash of the whole folder, if it has one."""
    if sha256 and folder_hash(folder) != sha256:
        raise InputError(f"{version} is damaged: its files lack the hash that was registered. {_RESTORE}")


def _hash_of(description: dict[str, Any]) -> str:
    return key_of(text=json.dumps({key: value for key, value in description.items() if key != HASHES}))


def _damaged(folder: Path, name: str) -> InputError:
    return InputError(f"{folder / name} is damaged: it lacks the hash that it was saved with. {_RESTORE}")
