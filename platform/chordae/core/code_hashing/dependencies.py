"""The code that some functions and classes can reach, and a hash that changes only when it does.

Definitions are numbered as they are reached, and refer to one another by number. So neither a module's name
nor what else it holds has any effect.
"""

import ast
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from chordae.core.code_hashing.libraries import is_read_as_source, versions
from chordae.core.code_hashing.modules import Definition, Module, find_module
from chordae.core.code_hashing.names import Link, ancestors, resolve, resolve_use
from chordae.core.hashing import text_hash

# Bases and decorators that call no method of a class, so that only the code in reach can.
_INERT = {"abc.ABC", "dataclasses.dataclass", "typing.Generic", "typing.Protocol"}


class CodeDependencies:
    """Starts from references, `module:name`, and never enters those that are `ignored`."""

    def __init__(
        self, references: Iterable[str], *, ignored: Collection[str] = (), error_messages: bool = True
    ) -> None:
        self.definitions: list[Definition] = []
        self.attributes: set[str] = set()  # the names of all that the code reads from objects
        self.libraries: dict[str, str] = {}
        self._ignored = {target for reference in ignored for target, _ in resolve(reference)}
        self._error_messages = error_messages
        self._numbers: dict[Definition | str, int] = {}
        self._texts: list[str] = []  # of the first definitions. The rest are yet to be read
        self._modules: set[Module] = set()
        self._side_effects: list[Definition] = []
        self._members: list[tuple[str, Definition]] = []  # whose names no reached code has used so far
        self._library_roots: dict[str, None] = {}
        self.add(references)

    def add(self, references: Iterable[str]) -> None:
        for target, names in (link for reference in references for link in resolve(reference)):
            self.attributes.update(names)
            self._number(target)
            if isinstance(target, str):
                self._library_roots[target] = None
        self._finish()

    def add_methods(self, reference: str) -> None:
        """Those of a class and its bases that the code names, but not the class's fields."""
        classes = [each for target, _ in resolve(reference) for each in ancestors(target)]
        members = [pair for each in classes if isinstance(each, Definition) for pair in each.members.items()]
        self._members += [pair for pair in members if not isinstance(pair[1].nodes[0], ast.AnnAssign)]
        self._finish()

    @property
    def fingerprint(self) -> dict[str, str]:
        """The code's hash, and each library's version."""
        code = text_hash(repr([*self._library_roots, *self._texts]))
        return {"code": code} | dict(sorted(self.libraries.items()))

    def _finish(self) -> None:
        while True:
            while len(self._texts) < len(self.definitions):
                self._texts.append(self._read(self.definitions[len(self._texts)]))
            found = [member for name, member in self._members if name in self.attributes]
            found += sorted(self._side_effects, key=lambda each: each.syntax().tokens)
            if not found:
                return
            self._members = [pair for pair in self._members if pair[0] not in self.attributes]
            self._side_effects = []
            for definition in found:
                self._number(definition)

    def _read(self, definition: Definition) -> str:
        summary = _summarise(definition, self._error_messages)
        self.attributes |= summary.attributes
        self._members += summary.members
        for module in summary.modules:
            self._import(module)
        return f"{summary.digest} {[*map(self._number, summary.targets)]}"

    def _number(self, target: Definition | str) -> int | None:
        if isinstance(target, str):
            self.libraries |= versions(target)
        elif target not in self._numbers and target not in self._ignored:
            self._numbers[target] = len(self.definitions)
            self.definitions.append(target)
        return self._numbers.get(target)

    def _import(self, module: Module) -> None:
        if module not in self._modules:
            self._modules.add(module)
            self._side_effects += module.side_effects
            for imported in _imported_by(module):
                self._import(imported)


@dataclass(frozen=True)
class _Summary:
    digest: str  # of all but which definitions its targets are
    targets: list[Definition | str]
    members: list[tuple[str, Definition]]  # of a class: each counts once reached code uses its name
    attributes: set[str]
    modules: list[Module]  # that are run before it can be


@cache
def _summarise(definition: Definition, error_messages: bool) -> _Summary:
    syntax, files = definition.syntax(error_messages), definition.data_files()
    uses = [resolve_use(definition, use) for use in syntax.uses]
    links: list[Link] = [link for use in uses for link in use]
    attributes = syntax.attributes.union(*(names for _, names in links))
    if syntax.reads_attributes_by_name:
        attributes |= syntax.strings
    for template in (file for file in files if file.suffix in (".html", ".j2", ".jinja")):
        attributes.update(re.findall(r"\.(\w+)", template.read_text(errors="replace")))
    outside = [[(isinstance(target, str) and target, names) for target, names in use] for use in uses]
    member_of = definition.name.rpartition(".")[0]
    digest = text_hash(repr([member_of, syntax.tokens, outside, [*files.values()]]))
    always, when_named = _split_members(definition)
    modules = [definition.module, *_modules_along(origin for _, origin in syntax.imports)]
    return _Summary(digest, [*(target for target, _ in links), *always], when_named, attributes, modules)


def _split_members(definition: Definition) -> tuple[list[Definition], list[tuple[str, Definition]]]:
    """A class counts whole, unless it builds on chordae's public classes alone, which no library calls."""
    if not definition.annotations:
        return [], []
    lineage, members = list(ancestors(definition)), definition.members
    if outside := {each for each in lineage if isinstance(each, str)} - _INERT:
        has_typed_fields = any(not name.startswith("torch.") for name in outside)  # as pydantic's classes do
        return [*members.values(), *([definition.annotations] if has_typed_fields else [])], []
    classes = [each for each in lineage if isinstance(each, Definition)]
    opaque = [each for each in classes if not each.module.name.startswith("chordae.") or each.name[0] == "_"]
    # Such a class may be handed to a library, or build the name of a method.
    whole = opaque == classes or any(
        member.syntax().reads_attributes_by_name for each in opaque for member in each.members.values()
    )
    when_named = {name: members[name] for name in sorted(members) if not (whole or name.startswith("__"))}
    return [members[name] for name in sorted(members) if name not in when_named], [*when_named.items()]


@cache
def _imported_by(module: Module) -> list[Module]:
    return _modules_along([module.name, *(origin for each in module.imports.values() for origin in each)])


def _modules_along(dotted_names: Iterable[str]) -> list[Module]:
    """`a.b.c` runs `a` and `a.b` too."""
    names = (name[: dot.start()] for name in dotted_names for dot in re.finditer(r"\.|$", name))
    return [
        module for name in dict.fromkeys(names) if is_read_as_source(name) and (module := find_module(name))
    ]
