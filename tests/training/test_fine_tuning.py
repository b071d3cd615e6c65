"""Fine-tuning from files to a saved model, with the frozen part in the store."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from ray import cloudpickle
from torch import nn

from chordae.cohort.lineage import Lineage
from chordae.cohort.patient_sets import recording_digest
from chordae.core.errors import InputError
from chordae.encoders.encoder import frozen_encoder
from chordae.encoders.loading import load_encoder, load_saved_encoder, save_encoder
from chordae.features.encoding import encode_recording
from chordae.features.extraction import extract
from chordae.features.params import Preparation
from chordae.model.classifier import Classifier
from chordae.model.drift_features import summarise_features
from chordae.model.encoder_graph import with_encoder
from chordae.model.export import Export, ExportedMethod, Graph
from chordae.model.fine_tuning_params import FineTuning
from chordae.model.frozen_features import FROZEN_FEATURES
from chordae.model.recipe import Recipe, Training
from chordae.model.representation import StoredArrays
from chordae.model.tuned_encoder import TunedEncoder, tuned_encoders
from chordae.model.warm_start import Source
from chordae.operations.export.onnx_files import write_graph
from chordae.recordings.files import content_hash
from chordae.study.stages.prepare_outputs import Prepared, encoder_to_tune
from chordae.study.stages.tuned_encoder_output import save_tuned_encoder
from chordae.tracking.start_lookup import find_start
from chordae.training.in_process import train_in_process
from chordae.training.members import HELD_OUT
from chordae.training.plan import TrainingPlan
from chordae.training.warm_plan import warm_plan
from chordae_store import Store
from encoders.small import write_transformers
from recordings.videos import drifting_frames, write_video
from support.bags import bag_cohort

PREPARATION = Preparation(frames=2, size=32)
LORA = FineTuning(fine_tune="lora", tuned_layers=1)


class Head(nn.Module):
    def __init__(self, encoder, outputs):
        super().__init__()
        self.encoder, self.linear = encoder, nn.Linear(encoder.width, outputs)

    def forward(self, arrays, mask):
        return self.linear(self.encoder(arrays[:, 0, 0]))


class Tuning(Classifier):
    def module(self, outputs):
        return Head(TunedEncoder(self.params, self.layout), outputs)

    def describe(self):
        return self.params.describe_tuning()


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    return write_transformers(tmp_path_factory.mktemp("published"), "resnet")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", drifting_frames())


def stored(name, video, store):
    """Its key, its array, and whether it had to be made."""
    extraction = extract({content_hash(video): video}, [name], PREPARATION, store)
    (key,) = extraction.keys[name].values()
    return key, store.get(key), extraction.encoded[name]


def plan_for(params, name, video, store, **train):
    """Every recording is the same video."""
    cohort, representation = bag_cohort(patients=12, folds=2), params.stored_for(name)
    arrays = StoredArrays(store, dict.fromkeys(cohort.arrays, stored(representation, video, store)[0]))
    cohort = replace(cohort, arrays=arrays, encoder=encoder_to_tune(representation, PREPARATION, arrays))
    return TrainingPlan.of(Tuning, Recipe(params, Training(epochs=2, batch_size=4, **train)), cohort)


def test_each_cut_has_its_own_key_and_what_is_learnt_after_it_has_none(name, video, tmp_path, capsys):
    modes = [{}, *({"fine_tune": "last_layers", "tuned_layers": n} for n in (1, 2)), {"fine_tune": "all"}]
    entries = [stored(FineTuning(**mode).stored_for(name), video, Store(tmp_path)) for mode in modes]
    assert len({key for key, _, _ in entries}) == 4
    assert [each.shape for _, each, _ in entries] == [(2, 128), (2, 128, 8, 8), (2, 64, 8, 8), (2, 3, 32, 32)]
    assert 0 <= entries[-1][1].min() < entries[-1][1].max() <= 1
    assert "before its last layer needs about 65.5 kB" in "".join(capsys.readouterr())
    assert all(np.isfinite([*summarise_features(each).values()]).all() for _, each, _ in entries)
    assert stored(LORA.stored_for(name), video, Store(tmp_path))[2] == 0


def test_activations_that_would_fill_the_disk_are_refused(name, video, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=60_000))
    with pytest.raises(InputError, match="kB free"):
        stored(LORA.stored_for(name), video, Store(tmp_path))
    assert not Store(tmp_path).keys()


@pytest.mark.slow
def test_members_share_what_is_frozen_and_a_saved_model_needs_no_source(name, video, tmp_path):
    source = shutil.copytree(name.removeprefix("hf:"), tmp_path / "source")
    plan = plan_for(LORA, f"hf:{source}", video, Store(tmp_path / "store"))
    FROZEN_FEATURES.pack(LORA.stored_for(f"hf:{source}"), tmp_path / "model")
    shutil.rmtree(source)

    *_, trained = train_in_process(plan)
    network = plan.method.network([0, 1])
    network.load_state_dict(trained.weights)
    for key, parameter in network.members[0].named_parameters():
        first, second = (trained.weights[f"members.{at}.{key}"] for at in (0, 1))
        assert (
            (first.data_ptr() == second.data_ptr()) == torch.equal(first, second) != parameter.requires_grad
        )

    activations = FROZEN_FEATURES.unpack(tmp_path / "model", PREPARATION)(video)
    np.testing.assert_array_equal(activations, next(iter(plan.development.arrays.values())))
    sent = cloudpickle.loads(cloudpickle.dumps(network))  # as to a worker
    features = tuned_encoders(sent)[0](torch.tensor(activations)).detach()
    assert not np.allclose(encode_recording(video, load_encoder(name), PREPARATION), features, atol=1e-3)

    recipe = SimpleNamespace(model=SimpleNamespace(representation=LORA.stored_for(name)))
    cohort = plan.development.cohort
    cohort = replace(cohort, examinations=cohort.examinations.assign(split=["test"] + ["development"] * 11))
    scored = SimpleNamespace(
        main=SimpleNamespace(recipe=recipe, network=network), prepared=Prepared(cohort, {}, None, None)
    )
    Lineage().save(tmp_path / "out" / "lineage.json")  # as a warm start leaves it
    save_tuned_encoder(SimpleNamespace(study=SimpleNamespace(prepare=PREPARATION)), scored, tmp_path / "out")
    merged = load_saved_encoder(tmp_path / "out" / "model" / "encoder")
    np.testing.assert_allclose(encode_recording(video, merged, PREPARATION), features, atol=1e-4)
    assert merged.trained_on == {
        recording_digest(each) for each in plan.development.arrays if "P0000" not in each
    }
    assert find_start(str(tmp_path / "out" / "model")).lineage.unknown, (
        "it cannot list its ancestors' patients"
    )


@pytest.mark.slow
def test_the_front_and_each_members_last_layers_become_onnx(name, video, tmp_path):
    plan = plan_for(LORA, name, video, Store(tmp_path / "store"))
    *_, trained = train_in_process(plan)
    (network := plan.method.network([0, 1])).load_state_dict(trained.weights)
    FROZEN_FEATURES.pack(LORA.stored_for(name), tmp_path)
    example = {"stored": torch.tensor(next(iter(plan.development.arrays.values())))}
    tails = Graph(tuned_encoders(network), example, ("features",), {"stored": {0: "instances"}})
    export = with_encoder(
        Export({"tail": tails}, ExportedMethod), SimpleNamespace(settings=PREPARATION), tmp_path
    )
    # Each file is compared with its module as it is written.
    written = {
        key: about for item in export.graphs.items() for key, about in write_graph(*item, tmp_path).items()
    }
    assert (tmp_path / "encoder.onnx").stat().st_size < (
        tmp_path / "encoder/weights.safetensors"
    ).stat().st_size
    assert written.keys() == {"encoder", "tail-0", "tail-1"}
    assert written["encoder"]["outputs"][0]["shape"] == written["tail-0"]["inputs"][0]["shape"][1:]


@pytest.mark.slow
def test_a_saved_encoder_starts_a_network_that_holds_all_of_it_and_no_other(name, video, tmp_path):
    theirs = load_encoder(name)
    next(theirs.model.parameters()).add_(1)
    save_encoder(theirs, tmp_path / "encoder")
    source = Source.of_checkpoint("it", "", tmp_path / "encoder" / "weights.safetensors")
    plan = plan_for(FineTuning(fine_tune="all"), name, video, store := Store(tmp_path / "store"))
    for tuned in tuned_encoders(warm_plan(plan, source, HELD_OUT).start()[0]):
        torch.testing.assert_close(tuned.network.state_dict(), theirs.model.state_dict())
    plan = plan_for(FineTuning(fine_tune="lora"), name, video, store)
    first = tuned_encoders(warm_plan(plan, source, HELD_OUT).start()[0])[0]
    assert (
        first.merged_into(load_encoder(name)).identity
        == frozen_encoder(theirs.model, theirs.preprocessing).identity
    )
    with pytest.raises(InputError, match="do not fit this network"):
        warm_plan(plan_for(FineTuning(fine_tune="last_layers"), name, video, store), source, HELD_OUT)
