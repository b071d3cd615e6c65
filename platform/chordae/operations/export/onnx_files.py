"""Writes a pipeline's graph as an ONNX file, and checks it against its module."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from onnxscript import opset20
from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae.model.export import Graph, Graphs
from chordae.operations.export.comparison import TOLERANCE, largest_difference

OPSET = 20
_COUNTS_CHECKED, _MOST_CHECKED = (1, 4), 256  # along a free axis


def write_graph(name: str, graph: Graph, folder: Path) -> dict[str, dict[str, Any]]:
    """Returns each file's description, by name. Weights beyond ONNX's limit of 2 GB go beside their file."""
    members = graph.module
    modules = (
        {f"{name}-{at}": each for at, each in enumerate(members)}
        if isinstance(members, list)
        else {name: members}
    )
    program = _traced(graph, next(iter(modules.values())).eval())
    described: dict[str, dict[str, Any]] = {}
    traced = program.model.graph
    for each, module in modules.items():
        weights = module.eval().state_dict()
        program.apply_weights({key: weights[key] for key in weights.keys() & traced.initializers.keys()})
        program.save(file := folder / f"{each}.onnx")
        # The members differ only in their weights, so one shows whether the trace holds at other counts.
        _check(graph, module, file, () if described else _doubtful_counts(graph, program))
        described[each] = {
            "file": file.name,
            "about": graph.about,
            "inputs": [*map(_describe, traced.inputs)],
            "outputs": [*map(_describe, traced.outputs)],
        }
    return described


def _traced(graph: Graph, module: nn.Module) -> torch.onnx.ONNXProgram:
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                module,
                tuple(graph.inputs.values()),
                input_names=list(graph.inputs),
                output_names=list(graph.outputs),
                dynamic_shapes=tuple(dict(graph.free_axes.get(name, {})) or None for name in graph.inputs),
                opset_version=OPSET,
                optimize=False,  # that would merge weights, and ONNX Runtime does it far sooner
                custom_translation_table={torch.ops.aten.conv3d.default: _conv3d},
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = _first_line(error)
        if "user-specified ranges" in cause:
            axes = " and ".join(_free_names(graph))
            cause = f"its code depends on the number of {axes}, as a Python loop over them does."
        raise InputError(f"the network cannot be written as ONNX: {cause}") from error
    assert program
    _strip_metadata(program.model)
    return program


def _conv3d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Sequence[int] = (1, 1, 1),
    padding: Sequence[int] = (0, 0, 0),
    dilation: Sequence[int] = (1, 1, 1),
    groups: int = 1,
) -> Any:
    """Where there is no bias, onnxscript's own makes up one of the wrong shape."""
    stride, padding, dilation = ([*each] * (3 // len(each)) for each in (stride, padding, dilation))
    return opset20.Conv(
        input, weight, bias, strides=stride, pads=2 * padding, dilations=dilation, group=groups
    )


def _doubtful_counts(graph: Graph, program: torch.onnx.ONNXProgram) -> list[int]:
    """A branch such as `if len(bag) > 16` is traced one way only, and ONNX forgets the condition."""
    assert program.exported_program
    ranges = program.exported_program.range_constraints.values()
    beyond = (count for each in ranges for count in (each.lower - 1, each.upper + 1))
    counts = {*_COUNTS_CHECKED, *(int(count) for count in beyond if 0 < count <= _MOST_CHECKED)}
    return sorted(counts) if len(_free_names(graph)) == 1 else []  # several are a picture's sides


def _free_names(graph: Graph) -> list[str]:
    return sorted({name for axes in graph.free_axes.values() for name in axes.values()})


def _with_count(graph: Graph, count: int) -> dict[str, Tensor]:
    """The example, cut short or repeated along its free axis."""
    inputs = dict(graph.inputs)
    for name, axes in graph.free_axes.items():
        for axis in axes:
            inputs[name] = inputs[name].index_select(axis, torch.arange(count) % inputs[name].shape[axis])
    return inputs


@torch.no_grad()
def _check(graph: Graph, module: nn.Module, file: Path, counts: Sequence[int]) -> None:
    trials = {"": (graph.inputs, module(*graph.inputs.values()))}
    for count in counts:
        inputs = _with_count(graph, count)
        with suppress(Exception):  # the registered model cannot take so many either
            trials[f" where the number of {_free_names(graph)[0]} is {count}"] = (
                inputs,
                module(*inputs.values()),
            )
    with _runtime_errors(""):
        graphs = Graphs({"graph": file})
    for where, (given, results) in trials.items():
        with _runtime_errors(where):
            found = graphs.run("graph", **{name: each.numpy() for name, each in given.items()})
        for name, expected in zip(
            graph.outputs, results if isinstance(results, tuple) else [results], strict=True
        ):
            if (difference := largest_difference(found[name], expected.numpy())) > TOLERANCE:
                raise InputError(
                    f"as ONNX, the network's output {name!r} differs by {difference:.2g}{where}, above the "
                    f"limit of {TOLERANCE:g}. Nothing was written."
                )


@contextmanager
def _runtime_errors(where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors have no base of their own
        raise InputError(f"ONNX Runtime cannot run the network{where}: {_first_line(error)}") from error


def _strip_metadata(model: Any) -> None:
    """The exporter notes each node's stack trace, with this machine's paths."""
    for graph in (model.graph, *model.functions.values()):
        nodes = list(graph.all_nodes())
        values = [value for node in nodes for value in (*node.inputs, *node.outputs) if value is not None]
        for each in (graph, *nodes, *values):
            each.metadata_props.clear()
            each.doc_string = None


def _describe(value: Any) -> dict[str, Any]:
    shape = [size if isinstance(size, int) else size.value for size in value.shape or ()]
    return {"name": value.name, "type": value.dtype.numpy().name, "shape": shape}


def _first_line(error: BaseException) -> str:
    return _first_line(error.__cause__) if error.__cause__ else str(error).strip().partition("\n")[0]


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, which a user can do nothing about."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
