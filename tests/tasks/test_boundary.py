"""Outside `tasks/`, no code knows a kind of task. import-linter sees imports, and this sees the rest."""

import ast
import re
from pathlib import Path

import chordae
import chordae_pipelines
from chordae.tasks.outputs import reserved_prefixes
from chordae.tasks.task import TASKS

PLATFORM, PIPELINES = Path(chordae.__file__).parent, Path(chordae_pipelines.__file__).parent
PREFIXES = (*reserved_prefixes(), "raw_", "risk_", "call_", "threshold_", "noise_")


def nodes_outside_tasks(*packages):
    for path in (path for package in packages for path in package.rglob("*.py")):
        if PLATFORM / "tasks" not in path.parents:
            yield from ((f"{path}:{getattr(node, 'lineno', 0)}", node) for node in ast.walk(parsed(path)))


def parsed(path):
    """Without docstrings, which may well name a column."""
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return tree


def test_no_column_prefix_is_spelt():
    unfinished = re.compile(rf"(?<![a-z0-9_])({'|'.join(PREFIXES)})(?![a-z0-9<])")
    strings = (
        (place, node.value)
        for place, node in nodes_outside_tasks(PLATFORM, PIPELINES)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    assert [place for place, text in strings if unfinished.search(text)] == []


def test_the_platform_tests_for_no_kind():
    def asks(condition):
        return any(
            re.search(r"(data|pipeline|target)\.(masks|segments|classes)$", ast.unparse(node))
            or (isinstance(node, ast.Constant) and node.value in TASKS)
            for node in ast.walk(condition)
        )

    conditions = (
        (place, condition)
        for place, node in nodes_outside_tasks(PLATFORM)
        for condition in (getattr(node, "test", None), *getattr(node, "ifs", ()))
        if condition is not None
    )
    assert [place for place, condition in conditions if asks(condition)] == []
