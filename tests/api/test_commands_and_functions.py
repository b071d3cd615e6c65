"""Every command has a function, which takes the same options and refuses the same values."""

import inspect
import sys
import typing
from importlib.metadata import version

import pytest
import typer
from typer.testing import CliRunner

import chordae
from chordae.api.arguments import checked_arguments
from chordae.cli.app import app


def commands_under(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_under(command, f"{name}_")
        else:
            yield {"import": "import_"}.get(name, prefix + name), command


COMMANDS = dict(commands_under(typer.main.get_command(app)))


def keyword_of(parameter):
    is_option = parameter.param_type_name == "option"
    return parameter.opts[0].removeprefix("--").replace("-", "_") if is_option else parameter.name


def choices_in(annotation):
    parts = typing.get_args(annotation)
    is_choice = typing.get_origin(annotation) is typing.Literal
    return parts if is_choice else [choice for part in parts for choice in choices_in(part)]


def accepts(function, name, value):
    required = inspect.signature(function).parameters.values()
    others = {each.name: "x" for each in required if each.default is each.empty}
    try:
        checked_arguments(inspect.unwrap(function), (), others | {name: value})
    except chordae.InputError:
        return False
    return True


@pytest.mark.parametrize("name", COMMANDS)
def test_a_function_has_its_commands_options_and_defaults(name):
    function, command = getattr(chordae, name), COMMANDS[name]
    arguments = inspect.signature(function).parameters
    only_in_python = {"workspace"} if name == "export" else {"workspace", "check"}
    assert set(arguments) - only_in_python == set(map(keyword_of, command.params))
    for parameter in command.params:
        if not parameter.required:
            assert arguments[parameter.name].default == parameter.default


@pytest.mark.parametrize("name", COMMANDS)
def test_a_function_has_its_commands_ranges_and_choices(name):
    function = getattr(chordae, name)
    for parameter in COMMANDS[name].params:
        limits = parameter.min, parameter.max
        for limit, side in zip(limits, (-1, 1), strict=True):
            if limit is not None:
                step = 1e-9 if accepts(function, parameter.name, limit - side * 1e-9) else 1
                assert accepts(function, parameter.name, limit)
                assert not accepts(function, parameter.name, limit + side * step)
                assert not accepts(function, parameter.name, float("nan"))
        for choice in choices_in(function.__annotations__[parameter.name]):
            assert accepts(function, parameter.name, choice)
            assert not accepts(function, parameter.name, choice + "?")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help(name):
    assert COMMANDS[name].help
    assert [each.name for each in COMMANDS[name].params if not each.help] == []


def test_every_public_name_is_listed_and_documented():
    assert set(dir(chordae)) == {*chordae.__all__, "__version__"}
    assert [name for name in chordae.__all__ if not getattr(chordae, name).__doc__] == []
    assert not hasattr(chordae, "evaluated")


def test_the_version():
    assert chordae.__version__ == version("chordae")
    assert CliRunner().invoke(app, ["--version"]).output == f"chordae {version('chordae')}\n"


def test_importing_chordae_imports_no_library(fresh_python):
    script = (
        "import sys; old = set(sys.modules); import chordae; dir(chordae); print(*set(sys.modules) - old)"
    )
    packages = {module.partition(".")[0] for module in fresh_python(script).split()}
    assert packages - sys.stdlib_module_names == {"chordae"}
