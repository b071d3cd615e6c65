import os
from pathlib import Path

import pytest
from hypothesis import settings

from chordae.cluster.session import ray_session, reusing_ray
from chordae.core.environment import configure_process
from chordae.core.garbage import collect_seldom
from chordae.training.lean_import import import_for_workers

configure_process()
os.environ.setdefault("CHORDAE_DEVICE", "cpu")  # a GPU rounds otherwise, and has tests of its own
collect_seldom()
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each of xdist's workers takes a file at a time, or all that share a study. The long ones go first."""
    for item in items:
        shared = {"finished"}.intersection(item.fixturenames)
        item.add_marker(pytest.mark.xdist_group(shared.pop() if shared else "-".join(item.path.parts[-2:])))
    long = {item.path for item in items if item.get_closest_marker("study")}
    long.add(Path(__file__).parent / "tasks" / "test_contract.py")  # which trains a model of each task
    items.sort(key=lambda item: ("finished" not in item.fixturenames, item.path not in long))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("CHORDAE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set CHORDAE_TEST_DATA")
    return folder


@pytest.fixture(scope="module")
def ray_cluster():
    with reusing_ray(import_for_workers), ray_session():
        yield


@pytest.fixture(autouse=True)
def _usual_umask():
    """A command narrows its process's, and some tests call one in their own."""
    before = os.umask(0o022)
    yield
    os.umask(before)
