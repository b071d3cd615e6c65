"""What a pipeline gives `chordae export`: graphs in place of its networks, and a method that runs them.

An export holds a copy of this module, and of all that scoring imports. None of that may import torch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from chordae.core.environment import NO_TELEMETRY, variables
from chordae.model.method import Examinations, Layout, Method

if TYPE_CHECKING:
    from torch import Tensor, nn

    from chordae.model.saved import SavedModel

PICTURE_LIBRARIES = ("av", "nibabel", "pillow", "pydicom")


@dataclass(frozen=True)
class Graph:
    """A module that is to become an ONNX file. It returns a tensor, or a tuple of them.

    A list has a module for each member, alike but for their weights. It is traced once, and gives the graphs
    <name>-0, <name>-1 and so on.
    """

    module: "nn.Module | list[nn.Module]"
    inputs: "Mapping[str, Tensor]"  # made-up examples, in the order of its arguments
    outputs: tuple[str, ...]
    # By input, a name for each axis of any size. The example must have 2 or more along it.
    free_axes: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    about: str = ""  # what the inputs and outputs mean, for someone who has only the file


class Graphs:
    """The ONNX files of an export, ready to run."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        with variables(NO_TELEMETRY):
            import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        # Idle threads would spin while the next recording is decoded.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._sessions = {
            name: onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
            for name, file in files.items()
        }

    def run(self, graph: str, /, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs, by name."""
        session = self._sessions[graph]
        names = [each.name for each in session.get_outputs()]
        return dict(zip(names, session.run(names, inputs), strict=True))


class ExportedMethod(Method):
    """Scores with `explain` or `tabulate`, whose `network` is then a `Graphs`."""

    thread_safe = False  # whether threads may prepare raw files side by side

    def preparer(self, graphs: Graphs, settings: Any) -> Callable[[Path], np.ndarray] | None:
        """From a raw file to its array, under the `prepare` section. None if the model reads no recording."""
        return None

    def inputs(self, examinations: Examinations) -> NoReturn:
        raise TypeError("an exported model cannot be trained")

    def network(self, seeds: Sequence[int]) -> NoReturn:
        raise TypeError("an exported model cannot be trained")

    def describe(self) -> str:
        return "An exported model."


@dataclass(frozen=True)
class Export:
    graphs: Mapping[str, Graph]  # each becomes <name>.onnx. The last to run is called "model"
    method: type[ExportedMethod]
    requirements: tuple[str, ...] = ()  # the distributions that its usual recordings need
    layout: Layout = field(default_factory=dict)  # joins the layout that `method` is built with
    # By a regular expression for whole names, how far a column may differ, if it is no score.
    tolerances: Mapping[str, float] = field(default_factory=dict)
    # Writes made-up recordings and their manifest into a folder. The default is `Pipeline.synthesise`.
    examples: Callable[[Path], None] | None = None
    views: Sequence[str] = ()  # that the made-up recordings take in turn, in place of their own
    # Graphs compute in fp32. If the model does not, this is the same model in fp32, which they must equal.
    in_fp32: "SavedModel | None" = None
