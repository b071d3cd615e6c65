"""The types of the interface's arguments, their checks and their conversion."""

import inspect
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, overload

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from chordae.core.errors import InputError

PathLike = str | os.PathLike[str]
Names = str | Sequence[str] | None
# As the option takes them, such as "tb=0.5", or as a mapping, such as {"tb": 0.5}.
Pairs = str | Sequence[str] | Mapping[str, str | float] | None
Share = Annotated[float, Field(ge=0, le=1)]
Sensitivity = Annotated[float, Field(ge=0.01, le=1)]
Resamples = Annotated[int, Field(ge=20)]
Seed = Annotated[int, Field(ge=0)]


def checked_arguments(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """Those given, by name, checked against the function's annotations."""
    checked = {}
    for name, value in inspect.signature(function).bind(*args, **kwargs).arguments.items():
        plain = value.tolist() if hasattr(type(value), "tolist") else value  # NumPy's values, and an Index
        try:
            checked[name] = _validator(function, name).validate_python(plain)
        except ValidationError as error:
            first, *others = error.errors()  # one for each type that would do
            cause = f"not a type that {function.__name__} takes here" if others else first["msg"]
            shown = reprlib.repr(plain) if isinstance(plain, str | int | float) else type(value).__name__
            raise InputError(f"{name}={shown}: {cause[0].lower()}{cause[1:]}.") from None
    return checked


@cache
def _validator(function: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(
        function.__annotations__.get(name, Any), config=ConfigDict(arbitrary_types_allowed=True)
    )


@overload
def as_path(given: PathLike) -> Path: ...
@overload
def as_path(given: None) -> None: ...
def as_path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(os.path.expanduser(given))  # noqa: PTH111 (Path's can raise)


def as_list(given: str | float | Sequence[str | float] | Mapping[str, str | float] | None) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    values = [given] if isinstance(given, str | int | float) else given or ()
    return list(map(str, values))
