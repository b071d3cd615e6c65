"""The generated pages are current and complete."""

import inspect

import typer

from chordae.cli.app import app


def test_the_committed_pages_are_current(generator):
    stale = [path.name for path, text in generator.pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make docs`"


def test_every_command_and_option_has_help(generator):
    commands = {name: command for name, _, command in generator.commands(typer.main.get_command(app))}
    assert {"chordae init", "chordae job fetch"} <= commands.keys()
    assert [name for name, command in commands.items() if not command.help] == []
    assert [(name, p.name) for name, command in commands.items() for p in command.params if not p.help] == []


def test_every_parameter_has_a_description(generator):
    descriptions = {
        (owner, section, key.strip("`")): description
        for owner, sections in generator.sections().items()
        for section, model in sections.items()
        for key, _, _, description in generator.parameters(model)
    }
    assert {("Every study", "data", "masks.label"), ("echo-seg", "pretrain", "noise")} <= descriptions.keys()
    assert [key for key, description in descriptions.items() if not description] == []


def test_every_public_name_has_a_docstring(generator):
    names = generator.public_names()
    assert "init" in names
    assert [name for name, value in names.items() if not inspect.getdoc(value)] == []
