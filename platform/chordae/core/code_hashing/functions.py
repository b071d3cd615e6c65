"""The part of a store key that stands for the code that makes an array."""

import inspect
import pickle
import sys
from collections.abc import Iterator
from functools import partial, reduce
from types import CodeType
from typing import Any

from chordae.core.code_hashing.dependencies import CodeDependencies
from chordae.core.code_hashing.modules import locate
from chordae.core.errors import InputError
from chordae.core.hashing import text_hash


def function_fingerprint(*functions: object, settings: object = None) -> dict[str, str]:
    """Of these functions and classes, all that they reach, and the methods of `settings` that they name.

    An error's wording is left out, since it changes no array.
    """
    values: list[object] = []
    references = [each for function in functions for each in _references(function, values, ())]
    reach = CodeDependencies(references, error_messages=False)
    reach.add_methods(f"{type(settings).__module__}:{type(settings).__qualname__}")
    return reach.fingerprint | ({"values": text_hash(repr(values))} if values else {})


def _references(value: Any, values: list[object], within: tuple[int, ...]) -> Iterator[str]:
    """Adds to `values` what the source does not say: which lambda it is, and what a closure holds."""
    held: list[object] = []
    module, name = getattr(value, "__module__", ""), getattr(value, "__qualname__", "")
    if id(value) in within:
        return
    if module == "__main__" and not locate(module):
        raise InputError(f"{value!r} is in no file, so edits to it would go unseen. Move it to a module.")
    if isinstance(value, partial):
        held = [value.func, *value.args, *(each for pair in value.keywords.items() for each in pair)]
    elif name and value is _lookup(module, name):
        yield f"{module}:{name}"
    elif inspect.isfunction(value):
        yield f"{module}:"
        values.append([name, *_bytecode(value.__code__)])
        held = [*(cell.cell_contents for cell in value.__closure__ or ()), *(value.__defaults__ or ())]
    elif inspect.ismodule(value):
        yield f"{value.__name__}:"
    else:
        try:
            values.append(pickle.dumps(value))
        except (TypeError, AttributeError, pickle.PicklingError):
            values.append(repr(value))
        yield f"{type(getattr(value, '__self__', value)).__module__}:"
    for each in held:
        yield from _references(each, values, (*within, id(value)))


def _bytecode(code: CodeType) -> list[object]:
    """With that of its comprehensions and inner functions. It differs between releases of Python."""
    constants = [_bytecode(each) if inspect.iscode(each) else each for each in code.co_consts]
    return [code.co_code, code.co_names, constants]


def _lookup(module: str, name: str) -> object:
    return reduce(lambda at, part: getattr(at, part, None), name.split("."), sys.modules.get(module))
