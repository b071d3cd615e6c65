import pytest

from chordae.cohort.manifest import read_manifest
from chordae.tracking.importing import register_folder
from operations.serving.studies import STUDIES
from support.models import train_whole_model


@pytest.fixture(scope="package")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("workspace")
    for name in ("dvc.yaml", "params.yaml"):
        (root / name).touch()
    return root


@pytest.fixture(scope="module", autouse=True)
def _inside(workspace):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(workspace)
        yield


@pytest.fixture(scope="package")
def registered(workspace):
    """Registers a pipeline's small model when it is first asked for, and gives the folder of its cohort."""

    def cohort_of(pipeline):
        files = workspace / "cohorts" / pipeline
        if not files.exists():
            files.mkdir(parents=True)
            study, model = STUDIES[pipeline](files), workspace / "results" / pipeline / "model"
            train_whole_model(model, study, read_manifest(files), files)
            register_folder(model, pipeline, {"kind": "test"})
        return files

    return cohort_of
