"""Writes the reference of commands, parameters, formats and Python from the code: `make docs`."""

import ast
import inspect
import json
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import entry_points
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import typer
from pydantic import BaseModel

import chordae.api
from chordae.api.arguments import declaration
from chordae.cli.app import app
from chordae.core.parts import ENTRY_POINT_GROUP
from chordae.model.recipe import Training
from chordae.recordings.formats import FORMATS
from chordae.recordings.not_read import NOT_READ
from chordae.study.params import Study
from chordae.tasks.gate_section import GateSection

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- `make docs` writes this page from the code. Change the code's help and docstrings. -->"
PIPELINE_SECTIONS = {
    "prepare": "preparation_params",
    "model": "model_params",
    "pretrain": "pretraining_params",
}
BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
    "multipleOf": "a multiple of",
}
TYPES = {"integer": "whole number", "string": "text", "boolean": "`true` or `false`", "null": "`null`"}
PYTHON_TYPES = {str: "text", os.PathLike: "path", Sequence: "list", Mapping: "dictionary"}

COMMANDS_INTRODUCTION = """\
`chordae COMMAND --help` prints the same text in a terminal. A command exits with 0 on success, with 2 and a
message on bad input, and with 1 on any other failure. Further statuses are listed under the commands that
have them."""

PARAMETERS_INTRODUCTION = """\
Each top-level key of `params.yaml` is a study, and `dvc.yaml` lists the same names under `studies`. A study
names its `pipeline`, and must have every section, if only as `{}`. Only `gate` and `pretrain` may be left
out. An unknown key is an error.

The defaults below apply where a key is left out, and the preset that `chordae init` writes sets many keys
itself. [Tune a model](../guides/tune-a-model.md) shows how to leave a value of `model` or `train` to a
search, and how to write the section `variants`. Only addresses, secrets and a node's cache come from
[the environment](environment.md)."""

PYTHON_INTRODUCTION = """\
Every name below is available after `import chordae`. [Use chordae from Python](../guides/use-python.md) has
examples. An argument that takes text such as `"tb=0.5"` also takes a dictionary such as `{"tb": 0.5}`."""

FORMATS_INTRODUCTION = """\
`chordae inspect FILE` shows how one of your files is read, or why it is not. Every command reads the same
formats. A file's content decides its format, and the suffixes serve to find recordings in a folder.
[Recordings](recordings.md) says how each is read, and [Tables](tables.md) covers manifests and labels."""

NOT_READ_INTRODUCTION = """\
These are recognised by their content. An error or an exclusion names the format, and `chordae manifest` and
`chordae predict` count such files in a folder. Any other file is excluded as `unknown format`."""


def prose(text: str | None) -> str:
    """One line, in which Markdown takes no `<label>` for a tag."""
    pieces = re.split(r"(`[^`]*`)", " ".join((text or "").split()))
    return "".join(piece if piece.startswith("`") else piece.replace("<", r"\<") for piece in pieces)


def paragraphs(docstring: str | None) -> list[str]:
    return [prose(text) for text in (docstring or "").split("\n\n") if text]


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(header)
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (names, *rows)]
    return "\n".join([lines[0], "|---" * len(names) + "|", *lines[1:]])


def link(heading: str) -> str:
    return f"[`{heading.removeprefix('class ')}`](#{heading.replace(' ', '-').lower()})"


def commands(group: Any, name: str = "chordae") -> Iterator[tuple[str, str, Any]]:
    """Each visible command, with its full name and its panel in `chordae --help`."""
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            for full_name, _, inner in commands(command, f"{name} {word}"):
                yield full_name, command.rich_help_panel, inner
        elif not command.hidden:
            yield f"{name} {word}", command.rich_help_panel, command


def options_table(command: Any) -> list[str]:
    rows = []
    for param in command.params:
        usage, text = param.get_help_record(typer.Context(command))
        notes = text.removeprefix(param.help or "").strip(" []")
        repeats = "may be repeated" if param.multiple and "repeated" not in text else ""
        # Of Typer's placeholders, only a list of choices says more than the description does.
        usage = re.sub(r" <[^|]*>$", " VALUE" if param.param_type_name == "option" else "", usage)
        rows.append((f"`{usage}`", prose(param.help), prose("; ".join(filter(None, (notes, repeats))))))
    return [table(("Argument or option", "Meaning", "Notes"), rows)] if rows else []


def commands_page() -> Iterator[str]:
    listed = list(commands(root := typer.main.get_command(app)))
    panels = list(dict.fromkeys(panel for _, panel, _ in listed))
    listed.sort(key=lambda each: panels.index(each[1]))
    yield from ("# Commands", COMMANDS_INTRODUCTION)
    yield table(("Command", "What it does"), ((link(name), paragraphs(c.help)[0]) for name, _, c in listed))
    yield from options_table(root)
    for panel, group in groupby(listed, key=lambda each: each[1]):
        yield f"## {panel}"
        for name, _, command in group:
            usage = " ".join((name, *command.collect_usage_pieces(typer.Context(command))))
            yield from (f"### {name}", *paragraphs(command.help), f"```text\n{usage}\n```")
            yield from options_table(command)


def models_in(annotation: Any) -> list[type[BaseModel]]:
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for inner in get_args(annotation) for model in models_in(inner)]


def sections() -> dict[str, dict[str, type[BaseModel]]]:
    """The sections of every study, then those of each pipeline that chordae ships."""
    shared = {
        name: models[0]
        for name, annotation in get_type_hints(Study).items()
        if (models := models_in(annotation)) and name not in PIPELINE_SECTIONS
    }
    found: dict[str, dict[str, Any]] = {"Every study": shared | {"train": Training, "gate": GateSection}}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP)):
        if entry.module.startswith("chordae_pipelines."):
            parts = {name: getattr(entry.load(), field) for name, field in PIPELINE_SECTIONS.items()}
            found[entry.name] = {name: part.load() for name, part in parts.items() if part}
    return found


def allowed_values(schema: dict[str, Any]) -> str:
    """A JSON schema, in words."""
    if "anyOf" in schema:
        return "; or ".join(dict.fromkeys(map(allowed_values, schema["anyOf"])))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if "prefixItems" in schema:
        return f"list of {len(schema['prefixItems'])}"
    if schema.get("type") == "array":
        return f"list of: {allowed_values(schema['items'])}"
    if schema.get("type", "object") == "object":
        return "mapping"
    bounds = (f"{words} {schema[key]:,}" for key, words in BOUNDS.items() if key in schema)
    return ", ".join((schema.get("format") or TYPES.get(schema["type"], schema["type"]), *bounds))


def parameters(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str, str, str]]:
    """Each key, with its default, its allowed values and its description. Nested keys follow their parent."""
    schemas = model.model_json_schema()["properties"]
    for name, field in model.model_fields.items():
        default = json.dumps(field.get_default(call_default_factory=True), default=str).replace('"', "")
        values = allowed_values(schemas[name])
        yield (
            f"`{prefix}{name}`",
            "required" if field.is_required() else f"`{default}`",
            values,
            prose(field.description),
        )
        any_key = "<name>." if "additionalProperties" in schemas[name] else ""
        for nested in models_in(field.annotation):
            yield from parameters(nested, f"{prefix}{name}.{any_key}")


def parameters_page() -> Iterator[str]:
    headings = {
        owner: {
            (name if owner == "Every study" else f"{owner} {name}"): model for name, model in models.items()
        }
        for owner, models in sections().items()
    }
    yield from ("# Parameters", PARAMETERS_INTRODUCTION)
    yield table(("Of", "Sections"), ((owner, ", ".join(map(link, each))) for owner, each in headings.items()))
    for owner, models in headings.items():
        yield f"## {owner}"
        for heading, model in models.items():
            yield f"### {heading}"
            yield table(("Key", "Default", "Values", "Meaning"), parameters(model))


def type_name(hint: Any) -> str:
    """Without modules' names or quotes."""
    return re.sub(r"\b(\w+\.)+|'", "", hint if isinstance(hint, str) else inspect.formatannotation(hint))


def accepted(parameter: inspect.Parameter) -> tuple[str, str]:
    """What it takes, and its help."""
    if get_origin(parameter.annotation) is not Annotated:
        return "", ""
    types, option = declaration(parameter)
    words = [
        ", ".join(f"`{each!r}`" for each in get_args(hint))
        if get_origin(hint) is Literal
        else PYTHON_TYPES.get(get_origin(hint) or hint) or getattr(hint, "__forward_arg__", type_name(hint))
        for hint in types
        if hint is not type(None)
    ]
    return ", ".join(dict.fromkeys(words)), prose(option.help)


def function_entry(name: str, function: Any) -> Iterator[str]:
    signature = inspect.signature(function)
    arguments = [each for each in signature.parameters.values() if each.name != "self"]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in arguments])
    call = f"{name}{bare} -> {type_name(signature.return_annotation)}"
    yield f"```text\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```"
    yield from paragraphs(inspect.getdoc(function))
    if rows := [(f"`{each.name}`", *accepted(each)) for each in arguments if any(accepted(each))]:
        yield table(("Argument", "Takes", "Meaning"), rows)


def class_entry(name: str, cls: type) -> Iterator[str]:
    """A table of its fields and properties, then its methods. Only the source has a field's docstring."""
    (definition,) = ast.parse(inspect.getsource(cls)).body
    attributes = [
        (field.target.id, ast.unparse(field.annotation), ast.literal_eval(docstring.value))
        for field, docstring in pairwise(getattr(definition, "body", ()))
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name)
        if isinstance(docstring, ast.Expr)
    ]
    members = {key: member for key, member in vars(cls).items() if not key.startswith("_")}
    for key, member in members.items():
        if getter := getattr(member, "fget", None) or getattr(member, "func", None):
            attributes.append((key, getter.__annotations__["return"], inspect.getdoc(getter)))
    if attributes:
        rows = ((f"`{key}`", f"`{type_name(hint)}`", prose(text)) for key, hint, text in attributes)
        yield table(("Attribute", "Type", "Meaning"), rows)
    for key, member in members.items():
        if inspect.isfunction(member):
            yield from (f"#### {name}.{key}", *function_entry(f"{name}.{key}", member))


def public_names() -> dict[str, Any]:
    values = {name: getattr(chordae, name) for name in chordae.api.__all__}
    return {name: value for name, value in values.items() if callable(value)}


def python_page() -> Iterator[str]:
    names = public_names()
    classes = {name: value for name, value in names.items() if inspect.isclass(value)}
    errors = {name: value for name, value in classes.items() if issubclass(value, Exception)}
    groups = {
        "Functions": {name: value for name, value in names.items() if name not in classes},
        "Classes": {name: value for name, value in classes.items() if name not in errors},
        "Errors": errors,
    }
    # `drift` and `Drift` would share an anchor.
    headings = {name: f"class {name}" if name in classes else name for name in names}
    yield from ("# Python interface", PYTHON_INTRODUCTION)
    for title, group in groups.items():
        yield from (f"## {title}", ", ".join(link(headings[name]) for name in group))
        for name, value in group.items():
            yield f"### {headings[name]}"
            if name not in classes:
                yield from function_entry(f"chordae.{name}", value)
                continue
            yield from paragraphs(inspect.getdoc(value))
            if bases := [base.__name__ for base in value.__mro__[1:] if base in classes.values()]:
                yield f"It is a subclass of {' and '.join(link(headings[base]) for base in bases)}."
            yield from class_entry(name, value)


def formats_page() -> Iterator[str]:
    yield from ("# File formats", FORMATS_INTRODUCTION)
    for title, part in FORMATS.items():
        rows = (
            (known.name, " ".join(f"`{suffix}`" for suffix in known.suffixes), ", ".join(known.libraries))
            for known in part
        )
        yield from (f"## {title}", table(("Format", "Suffixes", "Libraries, beside NumPy"), rows))
    ways_out = {known.name: known.way_out[:1].upper() + known.way_out[1:] for known in NOT_READ}
    yield from ("## Known and not read", NOT_READ_INTRODUCTION)
    yield table(("Format", "What to do"), ways_out.items())


def pages() -> dict[Path, str]:
    writers = {
        "commands.md": commands_page,
        "parameters.md": parameters_page,
        "python.md": python_page,
        "formats.md": formats_page,
    }
    return {REFERENCE / name: "\n\n".join((NOTICE, *write())) + "\n" for name, write in writers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
