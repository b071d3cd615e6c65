"""What a piece of code says, without its comments, docstrings, annotations or layout.

The tokens are the same on every release of Python, so that a store and a dvc.lock serve them all.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import resolve_name
from typing import Any

_REFERENCE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")  # `module:name`, as in a `Part`
_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx"}


class Syntax(ast.NodeVisitor):
    """Names from outside are left as gaps in `tokens`, so that where they are defined does not matter."""

    def __init__(self, node: Any, module: str, package: str, error_messages: bool) -> None:
        self._top, self._module, self._package, self._error_messages = node, module, package, error_messages
        self.tokens: list[str] = []
        self.attributes: set[str] = set()  # read from objects whose class the source does not say
        self.strings: set[str] = set()
        self.assigned: set[str] = set()
        self.imports: list[tuple[str, str]] = []  # as `imported_names` gives them
        self._gaps: dict[int, str] = {}
        self._globals: set[str] = set()
        self.visit(node)
        self.uses = list(self._gaps.values())  # the dotted name, or the reference, that fills each gap
        for index in self._gaps:
            self.tokens[index] = "?"

    @property
    def reads_attributes_by_name(self) -> bool:
        return any(use.endswith(("getattr", "hasattr", "attrgetter", "methodcaller")) for use in self.uses)

    def visit(self, node: Any) -> None:
        if isinstance(node, ast.AST):
            getattr(self, f"visit_{type(node).__name__}", self.generic_visit)(node)
        elif isinstance(node, list):
            for each in node:
                self.visit(each)
            self.tokens.append("]")
        else:
            self.tokens.append(repr(node))

    def generic_visit(self, node: ast.AST) -> None:
        self.tokens.append(type(node).__name__)
        for field in node._fields:
            if field not in _IGNORED_FIELDS:
                self.visit(getattr(node, field, None))

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._use(node.id)
        else:
            self._assign(node.id)

    def visit_arg(self, node: ast.arg) -> None:
        self._assign(node.arg)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        root, names = node.value, [node.attr]
        while isinstance(root, ast.Attribute):
            names, root = [root.attr, *names], root.value
        if isinstance(root, ast.Name):
            self._use(".".join([root.id, *names]))
        else:
            self.attributes.update(names)
            self.visit([".", root, *names])

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.strings.add(node.value)
            if _REFERENCE.fullmatch(node.value):
                return self._use(node.value)
        return self.tokens.append(repr(node.value))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> None:
        match node.values:
            case [ast.FormattedValue(ast.Name("__name__" | "__package__" as name)), ast.Constant(str(rest))]:
                self.visit(ast.Constant((self._module if name == "__name__" else self._package) + rest))
            case _:  # early releases of 3.12 leave empty text in a format
                parts = [each for each in node.values if getattr(each, "value", None) != ""]
                self.generic_visit(ast.JoinedStr(parts))

    def visit_Call(self, node: ast.Call) -> None:
        match node.func, node.args:
            case ast.Name("import_module") | ast.Attribute(_, "import_module"), [ast.Constant(str(module))]:
                self._use(f"{module}:")
            case _:
                self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> None:
        match node.exc:
            case ast.Call(error, [ast.Constant(str()) | ast.JoinedStr()], []) if not self._error_messages:
                self.visit(["raise", error])
            case _:
                self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.generic_visit(ast.Assign([node.target], node.value))  # type: ignore[arg-type]

    def visit_MatchClass(self, node: ast.MatchClass) -> None:
        self.attributes.update(node.kwd_attrs)
        self.generic_visit(node)

    def visit_Global(self, node: ast.Global) -> None:
        self._globals.update(node.names)
        self.generic_visit(node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.imports += imported_names(node, self._package)
        self._globals.update(name for name, _ in self.imports)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        if not isinstance(node, ast.Lambda):
            if node is not self._top:  # whose callers stand for its name
                self._assign(node.name)
            self.visit(node.decorator_list)
        self.visit([type(node).__name__, node.args.defaults, node.args.kw_defaults])
        with self._scope():
            self.visit([node.args, node.body])

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        outer = self.assigned | {node.name}
        self.generic_visit(node)
        self.assigned = outer  # its attributes hide nothing from its methods

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        self.visit(node.generators[0].iter)  # which runs outside its scope
        with self._scope():
            self.generic_visit(node)

    visit_ImportFrom = visit_Import  # noqa: N815
    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef  # noqa: N815
    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp  # noqa: N815

    def _use(self, name: str) -> None:
        self._gaps[len(self.tokens)] = name
        self.tokens.append(name)

    def _assign(self, name: str) -> None:
        self.assigned.add(name)
        self.tokens.append(f"={name}")

    @contextmanager
    def _scope(self) -> Iterator[None]:
        """A name that is assigned within is local, and so no gap."""
        gaps, assigned, self._gaps, self.assigned = self._gaps, self.assigned, {}, set()
        yield
        local = self.assigned - self._globals
        for index, use in self._gaps.items():
            root, *attributes = use.split(".")
            if root in local and ":" not in use:
                self.attributes.update(attributes)
            else:
                gaps[index] = use
        self._gaps, self.assigned = gaps, assigned


def imported_names(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[tuple[str, str]]:
    """Each name that the statement binds, and the dotted name that it stands for."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package or "no_package")
            yield alias.asname or alias.name, f"{origin}.{alias.name}".removesuffix(".*")
        elif alias.asname:
            yield alias.asname, alias.name
        else:
            yield (top := alias.name.partition(".")[0]), top
            yield "", alias.name  # which is run, and takes no name
