"""A user's class in place of a pipeline's network: `file.py:Class` or `package.module:Class`.

A file's code is kept in the layout, and so goes wherever the model does: to workers, and into its folder.
"""

import ast
import hashlib
import inspect
import linecache
import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from importlib.util import decode_source
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae.model.method import Layout, Method
from chordae.model.model_json import NETWORK_FILE
from chordae.pipeline import ModelParams

_CODE, _COPY = "chordae.network_code", "chordae.network_file"  # in a layout: in memory, and as it is saved
_ADVICE = "Install its package, or name a file in the workspace, as in my_networks.py:TinyNet."
# From the arguments of `forward`, the shape that it must give.
Shape = Callable[..., tuple[int | str, ...]]


def custom_network(method: Method, shape: Shape, **arguments: Any) -> nn.Module | None:
    """The class that the parameters name, if any, built from `arguments`. A text in `shape` is any size."""
    if not (name := method.params.custom_network):
        return None
    place, _, class_name = name.rpartition(":")
    module = _run(method.layout[_CODE], place) if method.params.network_file else _import(place)
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"model.network: {place} has no subclass of torch.nn.Module called {class_name}.")
    try:
        inspect.signature(found).bind(**arguments)
    except TypeError as error:
        call = f"{class_name}({', '.join(f'{key}={value}' for key, value in arguments.items())})"
        raise InputError(f"model.network: this pipeline calls {call}, but: {error}.") from None
    network = found(**arguments)
    network.register_forward_hook(partial(_check_output, name, shape))
    return network


def describe_network(params: ModelParams) -> str:
    copied = " (the model holds a copy of that file, and runs its code when loaded)"
    return f"user's network {params.custom_network}{copied if params.network_file else ''}"


def with_network_code(layout: Layout, params: ModelParams, hashes: Mapping[str, str] | None = None) -> Layout:
    """Reads any file that the parameters name. `hashes` has, by path, those that a run's keys stand for."""
    if not (path := params.network_file):
        # Some processes would find such a module, and a registered model would not.
        if params.custom_network and _is_in(Path(), stray := params.custom_network.partition(":")[0]):
            raise InputError(f"model.network: {stray} lies in the workspace. {_ADVICE}")
        return layout
    try:
        content = path.read_bytes()
        tree = ast.parse(code := decode_source(content), str(path))
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"model.network: cannot read {path} ({error}).") from None
    if hashes and hashes[str(path)] != hashlib.sha256(content).hexdigest():
        raise InputError(f"{path} changed while the study ran. Run again: finished work is kept.")
    for node in ast.walk(tree):
        for imported in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            module = getattr(node, "module", None)
            name = f"{module}.{imported.name}" if module else imported.name
            if _is_in(path.parent, name) or _is_in(Path(), name):
                raise InputError(
                    f"model.network: {path} imports {module or name} from the workspace, which a registered "
                    "model would lack. Keep the code in one file, or install it as a package."
                )
    return layout | {_CODE: code}


def save_network_code(layout: Layout, folder: Path) -> Layout:
    """Writes any code to a file that is named by its hash, and gives the layout that refers to it."""
    saved = dict(layout)
    if code := saved.pop(_CODE, "").encode():
        saved[_COPY] = NETWORK_FILE.format(hashlib.sha256(code).hexdigest())
        (folder / saved[_COPY]).write_bytes(code)
    return saved


def without_network_code(layout: Layout) -> Layout:
    return {key: value for key, value in layout.items() if key not in (_CODE, _COPY)}


def load_network_code(saved: Layout, folder: Path) -> Layout:
    return saved | {_CODE: (folder / saved[_COPY]).read_bytes().decode()} if _COPY in saved else saved


@cache
def _run(code: str, path: str) -> ModuleType:
    """The module does not stay importable, so Ray sends its classes whole, and not by name."""
    module = sys.modules["_chordae_network"] = ModuleType("_chordae_network")  # dataclasses look it up
    # TorchScript and `inspect` read a function's source by its file name, and the file may have changed.
    name = f"<{path} {hashlib.sha256(code.encode()).hexdigest()[:12]}>"
    linecache.cache[name] = len(code), None, code.splitlines(keepends=True), name
    try:
        exec(compile(code, name, "exec"), vars(module))
    except ImportError as error:
        raise InputError(f"model.network: {path} needs a package that is not installed ({error}).") from None
    finally:
        del sys.modules[module.__name__]
    return module


def _import(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"model.network: cannot import {module} ({error}). {_ADVICE}") from None


def _is_in(folder: Path, name: str) -> bool:
    """Whether any part of a dotted name is code there. The folders above it need no `__init__.py`."""
    paths = accumulate(map(Path, name.split(".")), Path.joinpath, initial=folder)
    return any(Path(f"{path}.py").is_file() or (path / "__init__.py").is_file() for path in list(paths)[1:])


def _check_output(name: str, shape: Shape, _: nn.Module, inputs: tuple[Tensor, ...], output: object) -> None:
    """Many wrong shapes would be broadcast, or reshaped, into a loss that looks right."""
    wanted, given = shape(*inputs), tuple(output.shape) if isinstance(output, Tensor) else ()
    if len(given) != len(wanted) or any(
        size != found for size, found in zip(wanted, given, strict=True) if isinstance(size, int)
    ):
        gave = given if isinstance(output, Tensor) else f"a {type(output).__name__}"
        raise InputError(
            f"model.network: {name} gave {gave} for an input of {tuple(inputs[0].shape)}, and must give a "
            f"tensor of ({', '.join(map(str, wanted))})."
        )
