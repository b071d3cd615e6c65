"""The libraries that an export needs, at the versions that checked it."""

from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from chordae.core.code_hashing.libraries import versions

ALWAYS = ("numpy", "onnxruntime", "pandas", "pydantic")


def write_requirements(folder: Path, required: Iterable[str], imported: Iterable[str]) -> list[str]:
    """Returns the optional ones: the distributions of the other libraries that its code may import."""
    required = sorted(required, key=str.lower)
    possible = {name.lower() for library in imported for name in versions(library)}
    optional = sorted(possible - {Requirement(each).name.lower() for each in required})
    (folder / "requirements.txt").write_text(_pinned(required))
    note = "# Each serves rarer formats. Install those that score.py asks for, or all.\n"
    (folder / "requirements-optional.txt").write_text(note + _pinned(optional))
    return optional


def link_libraries(distributions: Iterable[str], folder: Path) -> None:
    """Makes `folder` hold these and their dependencies alone, as a new environment would."""
    folder.mkdir()
    waiting, seen = list(map(Requirement, distributions)), set()
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        installed = metadata.distribution(wanted.name)
        for name in {file.parts[0] for file in installed.files or ()} - {"..", "__pycache__"}:
            if not (folder / name).is_symlink():
                (folder / name).symlink_to(str(installed.locate_file(name)))
        for each in map(Requirement, installed.requires or ()):
            if not each.marker or any(each.marker.evaluate({"extra": one}) for one in ("", *wanted.extras)):
                waiting.append(each)


def _pinned(names: Iterable[str]) -> str:
    return "".join(f"{name}=={metadata.version(Requirement(name).name)}\n" for name in names)
