"""Gives a command the options and the help of its function in `chordae`, so that each is written once."""

import inspect
import os
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, get_origin

import typer

import chordae
from chordae.api import options
from chordae.api.arguments import declaration

Command = Callable[..., object]

_ONLY_IN_PYTHON = (options.Workspace, options.Check)


def command(
    group: typer.Typer, panel: str | None = None, *, required: Collection[str] = (), hidden: bool = False
) -> Callable[[Command], Command]:
    """Decorates a function with the same name as one in `chordae`, which gets every option by keyword.

    A command with nothing more to print is that function itself. `required` are options that only Python
    can do without. The help is the first paragraph of the function's docstring, and then the command's own.
    """

    def register(body: Command) -> Command:
        function = getattr(chordae, body.__name__)
        parameters = [
            _for_typer(each, each.name in required)
            for each in inspect.signature(function).parameters.values()
            if each.annotation not in _ONLY_IN_PYTHON
        ]
        signature = inspect.Signature(sorted(parameters, key=lambda each: each.default is not each.empty))

        def call(*args: Any, **kwargs: Any) -> None:
            (bound := signature.bind(*args, **kwargs)).apply_defaults()
            body(**bound.arguments)

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        paragraphs = (
            function.__doc__.partition("\n\n")[0],
            inspect.getdoc(body) if body is not function else None,
        )
        name = body.__name__.removeprefix(f"{group.info.name}_").rstrip("_")
        group.command(name, help="\n\n".join(filter(None, paragraphs)), rich_help_panel=panel, hidden=hidden)(
            call
        )
        return call

    return register


def _for_typer(parameter: inspect.Parameter, required: bool) -> inspect.Parameter:
    """Positional parameters become arguments, and the others options. Paths stay text, as s3:// needs."""
    types, option = declaration(parameter)
    origins = set(map(get_origin, types))
    if parameter.kind is parameter.KEYWORD_ONLY:
        flag = [f"--{parameter.name.replace('_', '-')}"] if parameter.default is False else []  # no --no-
        metavar = option.metavar or ("PATH" if os.PathLike in origins else None)
        info = typer.Option(
            *flag,
            help=option.help,
            metavar=metavar,
            min=option.min,
            max=option.max,
            envvar=option.envvar,
            rich_help_panel=option.panel,
        )
    else:
        info = typer.Argument(help=option.help, metavar=option.metavar)
    return parameter.replace(
        kind=parameter.POSITIONAL_OR_KEYWORD,
        default=parameter.empty if required else parameter.default,
        annotation=Annotated[list[str] if Sequence in origins else types[0], info],
    )
