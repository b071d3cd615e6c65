"""Hashes of files and of installed code, the same on every machine."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

from chordae.core.hashing import combined_hash, file_hash, folder_hash

_PLATFORM_PACKAGES = {"chordae", "chordae_store"}
_DISTRIBUTIONS = {"PIL": "pillow", "ruamel": "ruamel.yaml", "sklearn": "scikit-learn"}


def code_fingerprint(*modules: str) -> str:
    """Changes when these modules do, or any module, template or library version that they reach."""
    return combined_hash(code_inventory(*modules))


def code_inventory(*modules: str) -> dict[str, str]:
    """The hash of each module reached from these, and the version of each library. Nothing is imported."""
    own_packages = _PLATFORM_PACKAGES | {module.partition(".")[0] for module in modules}
    inventory: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        package = module.partition(".")[0]
        if module in inventory or package in sys.stdlib_module_names:
            continue
        if package not in own_packages:
            inventory[package] = _library_version(package)
        elif source := _source_of(module):
            inventory[module] = _module_hash(source)
            pending += [*_imports_of(module, source), module.rpartition(".")[0] or module]
    return dict(sorted(inventory.items()))


@cache
def _library_version(package: str) -> str:
    try:
        return metadata.version(_DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:  # as for cv2. This search takes a second
        owners = metadata.packages_distributions().get(package, [])
        return " ".join(sorted(set(map(metadata.version, owners)))) or "unversioned"


@cache
def _source_of(module: str) -> Path | None:
    """None where `from a import b` names an attribute and not a module."""
    package, *parts = module.split(".")
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return None
    if not parts:
        return Path(spec.origin)
    stem = Path(spec.origin).parent.joinpath(*parts)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _module_hash(source: Path) -> str:
    templates = source.with_name("templates")
    if source.name == "__init__.py" and templates.is_dir():
        return combined_hash({"source": file_hash(source), "templates": folder_hash(templates)})
    return file_hash(source)


@cache
def _imports_of(module: str, source: Path) -> tuple[str, ...]:
    package = module if source.name == "__init__.py" else module.rpartition(".")[0]
    return tuple(_imports_under(ast.parse(source.read_bytes()), package))


def _imports_under(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.Import(names=names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            origin = resolve_name("." * level + (module or ""), package)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in names))
        case ast.If(test=ast.Name(id="TYPE_CHECKING")) | ast.expr():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports_under(child, package)
