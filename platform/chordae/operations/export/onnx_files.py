"""Writes a pipeline's graph as an ONNX file, and checks it against its module."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from chordae.core.errors import InputError
from chordae.model.export import Graph, Graphs
from chordae.operations.export.comparison import TOLERANCE, largest_difference

OPSET = 20


def write_graph(graph: Graph, file: Path) -> dict[str, Any]:
    """Returns its description. Weights beyond ONNX's limit of 2 GB go into a file beside it."""
    module, examples = graph.module.eval(), tuple(graph.inputs.values())
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                module,
                examples,
                input_names=list(graph.inputs),
                output_names=list(graph.outputs),
                dynamic_shapes=tuple(dict(graph.free_axes.get(name, {})) or None for name in graph.inputs),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(f"the network cannot be written as ONNX: {_first_line(error)}") from error
    assert program
    _strip_metadata(program.model)
    program.save(file)
    _check(graph, file)
    return {
        "file": file.name,
        "about": graph.about,
        "inputs": [*map(_describe, program.model.graph.inputs)],
        "outputs": [*map(_describe, program.model.graph.outputs)],
    }


def _check(graph: Graph, file: Path) -> None:
    inputs = {name: example.numpy() for name, example in graph.inputs.items()}
    try:
        found = Graphs({"graph": file}).run("graph", **inputs)
    except Exception as error:  # ONNX Runtime's errors have no base of their own
        raise InputError(f"ONNX Runtime cannot run the network: {_first_line(error)}") from error
    with torch.no_grad():
        given = graph.module(*graph.inputs.values())
    for name, expected in zip(graph.outputs, given if isinstance(given, tuple) else [given], strict=True):
        if (difference := largest_difference(found[name], expected.numpy())) > TOLERANCE:
            raise InputError(
                f"as ONNX, the network's output {name!r} differs by {difference:.2g}, above the limit of "
                f"{TOLERANCE:g}. Nothing was written."
            )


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
