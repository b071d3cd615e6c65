"""Every `chordae` command in the docs is parsed by the real command line. None is run."""

import re
import shlex
from contextlib import suppress

import pytest
import typer

from chordae.cli.app import app
from support.pages import code_blocks, each_page, inline_code


def resolve(line):
    """The command that a line names, and its arguments."""
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    return command, words


def parse(line):
    command, words = resolve(line)
    with suppress(typer.Exit):  # as after --version
        command.make_context("chordae", words)


def commands_in(script):
    return re.findall(r"(?:^|&& )(chordae (?:(?!&&).)*)", script.replace("\\\n", " "), flags=re.MULTILINE)


@each_page
def test_commands_in_shell_blocks_are_whole_and_valid(page, monkeypatch):
    for script in code_blocks(page, "sh"):
        for address in re.findall(r"export RAY_API_SERVER_ADDRESS=(\S+)", script):
            monkeypatch.setenv("RAY_API_SERVER_ADDRESS", address)
        for line in commands_in(script):
            parse(line)


@each_page
def test_commands_in_the_text_exist_with_their_options(page):
    for line in inline_code(page):
        if line.startswith("chordae ") and "COMMAND" not in line:
            command, words = resolve(line)
            known = {"--help", *(name for p in command.params for name in (*p.opts, *p.secondary_opts))}
            assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize(
    "line", ["chordae train", "chordae run --fast", "chordae init study", "chordae link a b"]
)
def test_a_wrong_command_would_be_noticed(line):
    (found,) = commands_in(f"cd study && {line}  # a comment")
    with pytest.raises(Exception, match=r"train|--fast|pipeline|labels"):
        parse(found)
