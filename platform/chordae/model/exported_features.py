"""A frozen encoder's features, from its ONNX graph. `encoder_graph.py` makes that graph."""

from pathlib import Path

import numpy as np

from chordae.core.errors import InputError
from chordae.features.params import Preparation
from chordae.features.sampling import sample_frames
from chordae.model.export import Graphs
from chordae.model.memory_mapping import stack_on_disk
from chordae.model.method import Layout

ENCODER = "encoder"  # the graph's name, and the key of its settings in the layout


def encode_with_graph(graphs: Graphs, layout: Layout, preparation: Preparation, path: Path) -> np.ndarray:
    """Float32 (instances, width), as `encode_recording` gives."""
    frames, rows = sample_frames(path, preparation, **layout[ENCODER])
    features = np.stack([graphs.run(ENCODER, pixels=frames[row])["features"] for row in rows])
    if not np.isfinite(features).all():
        raise InputError("The encoder gives features that are not finite numbers.")
    return stack_on_disk(features) if features.ndim > 2 else features  # activations at a cut are large
