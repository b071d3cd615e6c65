"""The definitions in a module, read from its source without importing it."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import decode_source, find_spec
from pathlib import Path
from typing import Any

from chordae.core.code_hashing.syntax import Syntax, imported_names
from chordae.core.errors import InputError
from chordae.core.hashing import file_hash

FILES_READ: dict[str, str | None] = {}  # the hash of each as this process read it. None if it was absent


def hash_if_present(file: Path) -> str | None:
    return file_hash(file) if file.is_file() else None


def _note(file: Path) -> str | None:
    FILES_READ[str(file)] = hash_if_present(file)
    return FILES_READ[str(file)]


@dataclass(eq=False)
class Definition:
    """A top-level statement, or a member of a class."""

    module: "Module"
    name: str
    nodes: Any
    bases: list[str] = field(default_factory=list)  # of a class, with its decorators
    members: dict[str, "Definition"] = field(default_factory=dict)
    annotations: "Definition | None" = None  # of a class's fields

    def syntax(self, error_messages: bool = True) -> Syntax:
        return _syntax(self, error_messages)

    def data_files(self) -> dict[Path, str | None]:
        """The hashes of the files beside its module that it may read, such as templates."""
        if not self.module.file:
            return {}
        syntax, folder = self.syntax(), self.module.file.parent
        names = {name for name in syntax.strings if re.fullmatch(r"\w[\w./-]{0,99}", name)}
        names |= {"templates" for use in syntax.uses if use.endswith("PackageLoader")}
        files = [folder / name for name in sorted(names) if self.module.reads_files or "." in name]
        if self.module.reads_files:
            files += [file for path in files for file in sorted(path.rglob("*"))]
            # As in `with_suffix(".txt")` or f"gain_{site}.txt", where only the ending is written out.
            endings = sorted(each for each in syntax.strings if re.fullmatch(r"[\w-]*\.\w+", each))
            files += [file for ending in endings for file in sorted(folder.glob(f"?*{ending}"))]
        return {file: _note(file) for file in files if file.is_file() and file.suffix not in (".py", ".pyc")}


@cache
def _syntax(definition: Definition, error_messages: bool) -> Syntax:
    return Syntax(definition.nodes, definition.module.name, definition.module.package, error_messages)


class Module:
    def __init__(self, name: str, file: Path | None, folders: Sequence[str] = ()) -> None:
        self.name, self.file = name, file
        self.package = name if folders else name.rpartition(".")[0]
        self.definitions: dict[str, list[Definition]] = defaultdict(list)
        self.imports: dict[str, list[str]] = defaultdict(list)  # dotted names, by the name that each takes
        self.type_imports: dict[str, str] = {}
        self.side_effects: list[Definition] = []  # they run on import, and may change anything
        self.is_compiled = bool(file and file.suffix != ".py")
        content_hash = file and _note(file)
        if self.is_compiled:
            self.side_effects.append(Definition(self, "", content_hash))
        try:
            self._source = decode_source(file.read_bytes()) if file and not self.is_compiled else ""
            tree = ast.parse(self._source, file or "")
        except (SyntaxError, ValueError) as error:
            raise InputError(f"cannot read {file}: {error}.") from None
        self.reads_files = any(sign in self._source for sign in ("__file__", "PackageLoader", "importlib"))
        for statement in tree.body:
            self._add(statement)

    def _add(self, node: ast.stmt) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, origin in imported_names(node, self.package):
                    self.imports[name].append(origin)
                    if name == origin and not self._mentions(f"{name}."):  # a plug-in, which registers itself
                        self.side_effects.append(Definition(self, "", ast.Name(name, ast.Load())))
            case ast.Expr(ast.Constant()) | ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), orelse=[]):
                pass
            case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING"), for_types, otherwise):
                self.type_imports |= Definition(self, "", for_types).syntax().imports
                for statement in otherwise:
                    self._add(statement)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                self.definitions[name].append(Definition(self, name, value))
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                found = self._class(node) if isinstance(node, ast.ClassDef) else Definition(self, name, node)
                self.definitions[name].append(found)
                if any(map(self._may_register, node.decorator_list)):
                    self.side_effects.append(found)
            case _:
                found = Definition(self, "", [node])
                for name in found.syntax().assigned:
                    self.definitions[name].append(found)
                for name, origin in found.syntax().imports:
                    self.imports[name].append(origin)
                if not (isinstance(node, ast.Assign) and found.syntax().assigned):
                    self.side_effects.append(found)

    def _class(self, node: ast.ClassDef) -> Definition:
        head: list[Any] = [node.name, node.bases, node.keywords, node.decorator_list]
        members: dict[str, Definition] = {}
        for part in node.body:
            match part:
                case ast.AnnAssign() if node.decorator_list:  # a dataclass's field
                    head.append(part)
                case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    members.setdefault(name, Definition(self, f"{node.name}.{name}", [])).nodes.append(part)
                case _:
                    head.append(part)
        hints = [part.annotation for part in node.body if isinstance(part, ast.AnnAssign)]
        hints = [ast.parse(str(hint.value)) if isinstance(hint, ast.Constant) else hint for hint in hints]  # type: ignore[misc]
        bases = [*map(_dotted_name, [*node.bases, *node.decorator_list])]
        return Definition(self, node.name, head, bases, members, Definition(self, node.name, hints))

    def _mentions(self, text: str) -> bool:
        return any(text in line.partition("#")[0] for line in self._source.splitlines() if text in line)

    def _may_register(self, decorator: ast.expr) -> bool:
        """A library's decorator wraps. One from this package may enter the definition in a table."""
        name, _, attribute = _dotted_name(decorator).partition(".")
        if self.name.startswith("chordae.") and not attribute:
            return False
        packages = {origin.partition(".")[0] for origin in self.imports.get(name, ())}
        return name in self.definitions or self.name.partition(".")[0] in packages


def _dotted_name(node: ast.expr) -> str:
    """Of `a.b`, `a.b(...)` or `a.b[...]`."""
    return re.split(r"[(\[]", ast.unparse(node))[0]


def read_script(file: Path) -> Module:
    """As it is at present, since whoever runs it reads it afresh too."""
    return _script(file.absolute(), _note(file.absolute()))


@cache
def _script(file: Path, content_hash: str | None) -> Module:
    return Module(file.stem, file if content_hash else None)


@cache
def find_module(name: str) -> Module | None:
    """Read once in a process, as an import is."""
    location = locate(name)
    return Module(name, *location) if location else None


@cache
def locate(name: str) -> tuple[Path | None, list[str]] | None:
    """A module's file, and a package's folders."""
    if name == "__main__":
        file = getattr(sys.modules[name], "__file__", None)
        return (Path(file), []) if file else None
    package, _, last = name.rpartition(".")
    if package:  # which `find_spec` would import
        spec = PathFinder.find_spec(last, parent[1]) if (parent := locate(package)) else None
    else:
        spec = find_spec(name)
    if spec is None:
        return None
    file = Path(spec.origin) if spec.origin and spec.has_location else None
    return file, list(spec.submodule_search_locations or ())
