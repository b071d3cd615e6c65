"""Copies the modules that scoring imports into one package, so that an export repeats no logic."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from chordae.core.code_hashing.libraries import is_read_as_source
from chordae.core.code_hashing.modules import locate
from chordae.core.code_hashing.syntax import imported_names
from chordae.core.errors import InputError

PACKAGE = "scoring"
# A module that needs one of these serves training, a cluster or a report, and is left out.
_NOT_FOR_SCORING = {
    *("torch", "safetensors", "deepspeed", "ray", "mlflow", "dvc", "great_expectations", "duckdb"),
    *("numba", "sklearn", "boto3", "botocore", "rich", "ruamel"),
}
_REFERENCE = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*")  # `module:name`
_NAMES_MODULE = re.compile(r"""(?m)(?<=from )\w+(?=[\w.]* import )|(?<=["'])\w+(?=[\w.]*:[\w.]+["'])""")


@dataclass(frozen=True)
class _Imports:
    """Of one module, as the names of our own modules and of libraries."""

    at_once: frozenset[str]
    later: frozenset[str]  # inside a function, or by a reference


def copy_modules(roots: Iterable[str], folder: Path) -> set[str]:
    """These and all that they import, as `PACKAGE`. Returns the libraries that the copies may import."""
    waiting = [each for root in roots for each in _along(root)]
    for root in waiting:
        if needed := _needs(root) & _NOT_FOR_SCORING:
            raise InputError(f"an export needs {root}, which must therefore not import {min(needed)}.")
    found: set[str] = set()
    while waiting:
        if (name := waiting.pop()) not in found and not (_needs(name) & _NOT_FOR_SCORING):
            found.add(name)
            waiting += [*_imports(name).at_once, *_imports(name).later]
    for name in filter(_is_ours, found):
        file, subfolders = locate(name) or (None, [])
        path = folder.joinpath(*exported_name(name).split("."))
        path = path / "__init__.py" if subfolders else path.with_suffix(".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(renamed(file.read_text("utf-8")) if file and name != "chordae" else "", "utf-8")
    return {name for name in found if not _is_ours(name)}


def exported_name(name: str) -> str:
    """Of a module, or of a reference to something in one."""
    return f"{PACKAGE}.{name.removeprefix('chordae').lstrip('._')}".rstrip(".")


def renamed(source: str) -> str:
    return _NAMES_MODULE.sub(lambda name: exported_name(name[0]) if _is_ours(name[0]) else name[0], source)


@cache
def _is_ours(name: str) -> bool:
    package = name.partition(".")[0]
    return package == "chordae_store" or is_read_as_source(package)


@cache
def _needs(name: str) -> frozenset[str]:
    """All that importing it imports."""
    found, waiting = set(), [name]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += _imports(each).at_once
    return frozenset(found)


@cache
def _imports(name: str) -> _Imports:
    file, subfolders = (_is_ours(name) and name != "chordae" and locate(name)) or (None, [])
    at_once, later = set(_along(name)) - {name}, set[str]()
    for node, in_function in _walk(ast.parse(file.read_bytes() if file else "")):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for _, origin in imported_names(node, name if subfolders else name.rpartition(".")[0]):
                (later if in_function else at_once).update(_along(origin))
        # A package's references list the parts of a task or a pipeline, and scoring uses few of those.
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and not subfolders:
            reference = _REFERENCE.fullmatch(node.value)
            later.update(_along(reference[1]) if reference and _is_ours(reference[1]) else ())
    return _Imports(frozenset(at_once), frozenset(later))


def _walk(node: ast.AST, in_function: bool = False) -> Iterator[tuple[ast.AST, bool]]:
    yield node, in_function
    for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in getattr(node, "orelse", ()) if for_types else ast.iter_child_nodes(node):
        yield from _walk(child, in_function or isinstance(node, ast.FunctionDef))


def _along(dotted_name: str) -> list[str]:
    """The modules that `a.b.c` runs, if they are ours, or else its library."""
    parts = dotted_name.split(".")
    if not _is_ours(parts[0]):
        return [] if parts[0] in sys.stdlib_module_names else parts[:1]
    return list(filter(locate, (".".join(parts[: length + 1]) for length in range(len(parts)))))
