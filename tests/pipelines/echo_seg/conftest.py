import pytest

from chordae_pipelines.echo_seg.synthetic.cohort import synthesise
from support.phantoms import examinations_in


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phantoms")
    synthesise(folder, patients=16)
    return examinations_in(folder)
