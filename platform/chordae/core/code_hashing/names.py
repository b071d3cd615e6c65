"""What a name in the source stands for: a definition, or something in a library."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from chordae.core.code_hashing.libraries import is_read_as_source
from chordae.core.code_hashing.modules import Definition, Module, find_module, locate, read_script

# A definition or a library's dotted name, then the attributes read from it. All else is attributes of "".
Link = tuple[Definition | str, tuple[str, ...]]


def resolve(reference: str) -> list[Link]:
    """Of `module:name` or `file.py:name`. `module:` stands for all that the module holds."""
    where, _, name = reference.rpartition(":")
    if where.endswith(".py"):
        return _in_module(read_script(Path(where)), (name,))
    return _absolute(tuple(re.findall(r"\w+", reference)))


def resolve_use(definition: Definition, use: str) -> list[Link]:
    """One of its `syntax().uses`."""
    name, *attributes = use.split(".")
    late = [origin for bound, origin in definition.syntax().imports if bound == name]
    links = [link for origin in late for link in _absolute((*origin.split("."), *attributes))]
    # With no link it is built in, or a member of the same class.
    return list(dict.fromkeys(links + _global(definition.module, use))) or [("", (name, *attributes))]


def ancestors(definition: Definition | str) -> Iterator[Definition | str]:
    """A class, its bases and theirs, and their decorators."""
    yield definition
    if isinstance(definition, str):
        return
    for base in definition.bases:
        for target, _ in resolve_use(definition, base):
            if isinstance(target, Definition) and target.annotations and target is not definition:
                yield from ancestors(target)
            else:
                yield target if isinstance(target, str) else base


@cache
def _global(module: Module, use: str) -> list[Link]:
    if ":" in use:
        return resolve(use) if locate(re.split("[.:]", use)[0]) else []
    return _in_module(module, () if use in ("globals", "eval") else tuple(use.split(".")))


@cache
def _absolute(path: tuple[str, ...], seen: tuple[str, ...] = ()) -> list[Link]:
    if not is_read_as_source(".".join(path)):
        return [("", path[-1:]) if path[0].startswith("chordae") else (".".join(path), ())]
    links: list[Link] = []
    for length in range(1, len(path) + 1):
        if not (module := find_module(".".join(path[:length]))):
            break
        rest = path[length:]
        links += _in_module(module, rest, seen)
        if not links and "__getattr__" in module.definitions and not locate(".".join(path[: length + 1])):
            links = _on_demand(module, rest, seen)
    return links


def _on_demand(module: Module, path: tuple[str, ...], seen: tuple[str, ...]) -> list[Link]:
    """A name from a module's `__getattr__`, whose origin the module may tell type checkers."""
    hints = module.type_imports
    origin = hints.get(path[0]) or (f"{hints['*']}.{path[0]}" if "*" in hints else "")
    links = _absolute((*origin.split("."), *path[1:]), seen) if origin else []
    return links or _in_module(module, ("__getattr__",))


def _in_module(module: Module, path: tuple[str, ...], seen: tuple[str, ...] = ()) -> list[Link]:
    if module.is_compiled:
        return [(module.side_effects[0], path)]
    if not path and module.name not in seen:
        names = sorted({*module.definitions, *module.imports} - {""})
        return [link for name in names for link in _in_module(module, (name,), (*seen, module.name))]
    if not path:
        return []
    # A statement with no name may define several, so the link keeps the one that is meant.
    links: list[Link] = [(each, path[bool(each.name) :]) for each in module.definitions.get(path[0], ())]
    origins = [(*origin.split("."), *path[1:]) for origin in dict.fromkeys(module.imports.get(path[0], ()))]
    if not (links or origins):
        origins = [(*origin.split("."), *path) for origin in module.imports.get("*", ())]
    if (name := f"{module.name}.{path[0]}") in seen:  # as where a package imports its own module
        return links
    return links + [link for origin in origins for link in _absolute(origin, (*seen, name))]
