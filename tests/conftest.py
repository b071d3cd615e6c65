import os
from pathlib import Path

import pytest
from hypothesis import settings

from chordae.cluster import ray_session

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("CHORDAE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set CHORDAE_TEST_DATA")
    return folder


@pytest.fixture(scope="module")
def ray_cluster():
    with ray_session():
        yield
