"""Every `chordae` command in the docs is parsed by the real command line. None is run."""

import re

import pytest

from support.command_lines import parse, resolve
from support.pages import code_blocks, each_page, inline_code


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
