"""An encoder that another study registered, through a real MLflow registry."""

import pytest

from chordae.core.errors import InputError
from chordae.encoders.loading import load_encoder, save_encoder
from chordae.tracking.server import connect
from encoders.small import native_weights, write_echojepa


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("workspace")
    (workspace / "dvc.yaml").touch()
    (workspace / "params.yaml").touch()
    encoder = load_encoder(write_echojepa(workspace / "echojepa.pt", native_weights()))
    save_encoder(encoder, workspace / "logged" / "artifacts" / "model" / "encoder")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(workspace)
        client = connect()
        client.create_registered_model("donor")
        client.create_model_version("donor", (workspace / "logged").as_uri())
        yield encoder.identity


def test_the_right_hash_gives_the_encoder(identity):
    assert load_encoder(f"registry:donor/1#{identity}").identity == identity


def test_another_hash_is_refused(identity):
    with pytest.raises(InputError, match="has another hash"):
        load_encoder(f"registry:donor/1#{'0' * 64}")


def test_a_name_without_a_hash_is_refused_with_the_name_to_write(identity):
    with pytest.raises(InputError, match=f"registry:donor/1#{identity}"):
        load_encoder("registry:donor/1")


def test_a_version_that_does_not_exist(identity):
    with pytest.raises(InputError, match="donor/2"):
        load_encoder(f"registry:donor/2#{identity}")
