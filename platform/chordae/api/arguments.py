"""The types of the interface's arguments, their checks and their conversion."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin, overload

from chordae.core.errors import InputError
from chordae.core.privacy import PRIVATE, narrow_umask

if TYPE_CHECKING:
    from pandas import DataFrame

    from chordae.tables.coding import Coding
    from chordae.tables.table import Table

PathLike = str | os.PathLike[str]
TableLike = Union[PathLike, "DataFrame"]
Names = str | Sequence[str] | None
Pairs = Names | Mapping[str, str | float]  # "tb=0.5" or {"tb": 0.5}
Codes = Pairs | float | Sequence[str | float]  # -99 for every column, or as Pairs


@dataclass(frozen=True)
class Option:
    """Describes an argument, in its annotation, both for Python and for the command."""

    help: str
    metavar: str | None = None
    min: float | None = None
    max: float | None = None
    envvar: str | None = None  # stands in for None
    panel: str | None = None  # of --help


def declaration(parameter: inspect.Parameter) -> tuple[tuple[Any, ...], Option]:
    """The types that it takes, and its description."""
    hint, option = get_args(parameter.annotation)
    return _alternatives(hint), option


def checked_arguments(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """All of the function's, by name."""
    signature = inspect.signature(function)
    (bound := signature.bind(*args, **kwargs)).apply_defaults()
    return {name: _checked(signature.parameters[name], value) for name, value in bound.arguments.items()}


def _checked(parameter: inspect.Parameter, given: Any) -> Any:
    if get_origin(parameter.annotation) is not Annotated:
        return given
    types, option = declaration(parameter)
    value = _plain(given)
    if value is None:
        value = option.envvar and os.environ.get(option.envvar)
    if not any(_is_a(value, each) for each in types):
        shown = repr(value) if isinstance(value, str | int | float | None) else f"this {type(given).__name__}"
        choices = " or ".join(map(repr, get_args(types[0]))) if get_origin(types[0]) is Literal else None
        raise InputError(
            f"{parameter.name} cannot be {shown}. " + (f"Give {choices}." if choices else option.help)
        )
    low, high = option.min, option.max
    if value is not None and low is not None and not low <= value <= (value if high is None else high):
        limits = f"at least {low:g}" if high is None else f"from {low:g} to {high:g}"
        raise InputError(f"{parameter.name} must be {limits}, and not {value}.")
    return value


def _plain(value: Any) -> Any:
    """NumPy's values, and an Index, as Python's own."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(type(value), "tolist") else value


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _is_a(value: Any, hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if isinstance(hint, ForwardRef):
        return is_frame(value)
    if origin is Literal:
        return isinstance(value, str) and value in get_args(hint)
    if origin in (Sequence, Mapping) and isinstance(value, origin):
        items = value.values() if isinstance(value, Mapping) else value
        return all(any(_is_a(item, each) for each in _alternatives(get_args(hint)[-1])) for item in items)
    return isinstance(value, int | float if origin is float else origin)


def is_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


@overload
def as_path(given: PathLike) -> Path: ...
@overload
def as_path(given: None) -> None: ...
def as_path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(as_text(given))


def as_text(given: PathLike) -> str:
    """For what may be an address, such as s3://, which a Path would spoil."""
    return os.path.expanduser(given)  # noqa: PTH111


def as_list(given: Codes) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    return list(map(str, [given] if isinstance(given, str | int | float) else given or ()))


def grade_options(given: Names | Mapping[str, str | Sequence[str | float]]) -> list[str]:
    """As `LABEL=A,B,C` each."""
    from chordae.tasks.grades.order import write_order

    if not isinstance(given, Mapping):
        return as_list(given)
    return [
        f"{label}={order if isinstance(order, str) else write_order(list(map(str, order)))}"
        for label, order in given.items()
    ]


@overload
def as_table(given: None, name: str) -> None: ...
@overload
def as_table(given: TableLike, name: str) -> "Path | Table": ...
def as_table(given: TableLike | None, name: str) -> "Path | Table | None":
    if given is None or isinstance(given, str | os.PathLike):
        return as_path(given)
    from chordae.tables.reading import table_of

    named = [level for level in given.index.names if level is not None and level not in given.columns]
    return table_of(given.reset_index(named) if named else given, f"DataFrame {name}")


def path_of(table: "Path | Table") -> Path:
    return table if isinstance(table, Path) else table.path


def protect_copies_of(*tables: TableLike | None) -> None:
    """Nothing tells who may read a DataFrame's source, so only its owner may read what is written from it."""
    if any(map(is_frame, tables)):
        narrow_umask(PRIVATE)


def coding_of(missing_code: Codes, true_value: Codes, kind: Pairs = None) -> "Coding":
    from chordae.core.params import parse_section
    from chordae.tables.coding import Coding

    pairs = [each.rpartition("=") for each in as_list(kind)]
    if not all(column for column, _, _ in pairs):
        raise InputError("--kind: expected COLUMN=number or COLUMN=category.")
    declared = {
        "missing_codes": as_list(missing_code),
        "true_values": as_list(true_value),
        "kinds": {column: value for column, _, value in pairs},
    }
    return parse_section(Coding, declared, "the options")
