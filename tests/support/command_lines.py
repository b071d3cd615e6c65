"""Parses a `chordae` command with the real command line, and runs nothing."""

import shlex
from contextlib import suppress

import typer

from chordae.cli.app import app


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
