"""A part is named by text, so only loading it shows that it is still there."""

from importlib.metadata import entry_points

import pytest

from chordae.core.parts import ENTRY_POINT_GROUP, Part
from chordae.pipeline import find_pipeline


@pytest.mark.parametrize("name", sorted(entry_points(group=ENTRY_POINT_GROUP).names))
def test_every_part_and_data_set_loads(name):
    pipeline = find_pipeline(name)
    parts = [
        each for each in (*vars(pipeline).values(), *pipeline.datasets.values()) if isinstance(each, Part)
    ]
    assert len(parts) >= 5
    assert all(part.load() for part in parts)
