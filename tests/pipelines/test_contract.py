"""The contract, over the pipelines of this repository and the example."""

from pathlib import Path

import pytest

from chordae.contract import *  # noqa: F403

pytestmark = pytest.mark.study


def test_the_example_is_under_150_lines():
    files = (Path(__file__).parents[2] / "examples" / "motion-map").rglob("*")
    written = [file for file in files if file.suffix in (".py", ".yaml", ".toml")]
    assert 50 < sum(len(file.read_text().splitlines()) for file in written) < 150
