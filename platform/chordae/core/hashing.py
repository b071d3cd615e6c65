"""Hashes of files and folders, the same on every machine."""

import hashlib
from pathlib import Path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_hash(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return combined_hash({path.relative_to(folder).as_posix(): file_hash(path) for path in files})


def combined_hash(hashes: dict[str, str]) -> str:
    return text_hash(repr(sorted(hashes.items())))


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def dvc_hash(file: Path) -> str:
    return hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest()
