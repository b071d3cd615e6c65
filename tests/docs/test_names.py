"""The modules, source files and parameters that the docs name exist."""

import ast
import pkgutil
import re
from functools import cache

from support.pages import ROOT, code_blocks, each_page, inline_code

SOURCE_FOLDERS = (
    "platform",
    "feature_store",
    "pipelines",
    "tests",
    "benchmarks",
    "examples",
    "infra",
    "docs",
)
# Files that a reader is told to create, and folders of a workspace.
NOT_IN_THE_REPOSITORY = re.compile(r"my_|network-|shd-export/|tasks/number|(model|report)/(?!.*\.py)")


@cache
def source_paths():
    return [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]


@cache
def platform_source():
    return "".join(path.read_text("utf-8") for path in (ROOT / "platform").rglob("*.py"))


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return f'"{name}"' in platform_source()  # a tag of MLflow's, or an entry-point group
    return True


@each_page
def test_python_names_exist(page):
    code = code_blocks(page, "python")
    names = {
        name
        for text in (*inline_code(page), *code, *code_blocks(page, "sh"))
        for name in re.findall(r"(?<![\w./-])chordae(?:_store|_pipelines)?(?:\.\w+)+", text)
    }
    for node in (node for text in code for node in ast.walk(ast.parse(text))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("chordae"):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert sorted(name for name in names if ".number" not in name and not exists(name)) == []


@each_page
def test_source_paths_exist(page):
    layers = [path.name for path in (ROOT / "platform" / "chordae").iterdir() if path.is_dir()]
    folders = tuple(f"{name}/" for name in (*SOURCE_FOLDERS, *layers))
    words = {word for text in (*inline_code(page), *code_blocks(page, "sh")) for word in text.split()}
    named = [
        re.sub(r"<\w+>", "*", word).rstrip("/")
        for word in words
        if (word.endswith(".py") or word.startswith(folders)) and not NOT_IN_THE_REPOSITORY.match(word)
    ]
    paths = [*source_paths(), *ROOT.iterdir()]
    assert sorted(name for name in named if not any(path.match(name) for path in paths)) == []


@each_page
def test_parameters_exist(page, generator):
    sections = [each for models in generator.sections().values() for each in models.items()]
    keys = {f"{name}.{key.strip('`')}" for name, model in sections for key, *_ in generator.parameters(model)}
    pattern = rf"({'|'.join(name for name, _ in sections)})(\.(?!(py|json|safetensors)\b)[a-z_0-9]+)+(?=$|:)"
    named = {match[0] for text in inline_code(page) if (match := re.match(pattern, text))}
    assert sorted(named - keys - {"gate.why", "gate.run"}) == []  # those two are tags


def test_pipelines_import_only_the_modules_that_their_guide_lists():
    guide = (ROOT / "docs" / "guides" / "write-a-pipeline.md").read_text("utf-8")
    listed = re.findall(r"`(chordae\.[\w.]+)`", guide.partition("## What a pipeline may import")[2])
    imported = set()
    for file in (*ROOT.glob("pipelines/**/*.py"), *ROOT.glob("examples/*/*/*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {f"{origin}{alias.name}." for alias in node.names}
    allowed = tuple(f"{module}." for module in listed)
    assert sorted(n for n in imported if n.startswith("chordae.") and not n.startswith(allowed)) == []
