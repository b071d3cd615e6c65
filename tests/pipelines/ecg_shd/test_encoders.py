"""Models on a released ECG encoder, with stand-in weights."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from chordae.core.errors import InputError
from chordae.encoders.loading import load_encoder
from chordae.encoders.names import local_weights
from chordae.encoders.released.catalogue import leakage_warnings
from chordae.encoders.released.signals import SIGNALS
from chordae.model.file_scoring import score_files
from chordae.model.input_manifest import manifest_for
from chordae.model.saved import load_model
from chordae.operations.export.running import export_model
from chordae.recordings.files import content_hash
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.params import Preparation
from chordae_pipelines.ecg_shd.waveforms import WAVEFORMS
from chordae_store import Store
from encoders.stand_ins import write_ecgfounder, write_hubert_ecg, write_panecho
from pipelines.ecg_shd.files import microvolts, write_wfdb
from support.models import small_study, train_whole_model

PATIENTS = np.arange(12)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """A finding turns the chest leads over."""
    root, signs = tmp_path_factory.mktemp("ecgs"), (1, np.repeat([1, -1], 6)[:, None])
    paths = [write_wfdb(root / f"e{at}", microvolts(at) * signs[at % 2]).name for at in PATIENTS]
    rows = pd.DataFrame(
        {"patient_id": PATIENTS, "path": paths, "age": 40 + PATIENTS, "finding": PATIENTS % 2}
    )
    rows.to_csv(root / "manifest.csv", index=False)
    return Table(root / "manifest.csv", rows.astype("str"))


def study_of(**model):
    data, train = {"labels": ["finding"], "covariates": ["age"]}, {"epochs": 4, "learning_rate": 0.01}
    return small_study("ecg-shd", "manifest", data=data, split={"folds": 3}, model=model, train=train)


def trained(folder, cohort, write, **model):
    """Its published weights are then deleted."""
    (published := folder / "published").mkdir()
    name, _ = write(published / "weights")
    train_whole_model(folder / "model", study_of(encoder=name, **model), cohort, cohort.path.parent)
    pretrained = load_encoder(name)
    shutil.rmtree(published)
    return load_model(folder / "model"), pretrained


def assert_learnt(model, cohort):
    scores = score_files(model, *manifest_for(cohort.path)[:2]).predictions
    by_truth = scores.groupby(scores["patient_id"].astype(int) % 2)["p_finding"]
    assert by_truth.min()[1] > by_truth.max()[0]


@pytest.mark.slow
def test_the_store_holds_the_published_features_beside_the_waveforms(cohort, tmp_path):
    (name, reference), file = write_ecgfounder(tmp_path / "weights.pth"), cohort.path.with_name("e0.hea")
    short = write_wfdb(tmp_path / "short", microvolts()[:, :4000])
    sources, store = {content_hash(path): path for path in (file, short)}, Store(tmp_path / "store")
    names = [name, f"{name}, before its last 2 layers", "waveform"]
    stored = WAVEFORMS.store(sources, names, Preparation(), store)
    features, activations, waveform = (store.get(*stored.keys[each].values()) for each in names)
    signal = torch.tensor(SIGNALS["ecgfounder"](microvolts() / 1000, 500))
    np.testing.assert_allclose(features, reference(signal[None]), atol=1e-4)
    assert (activations.shape, waveform.shape) == ((1, 64, 20), (12, 2500))
    assert [*stored.unreadable.values()] == ["shorter than 10 s"]
    assert set(WAVEFORMS.store(sources, names, Preparation(), store).encoded.values()) == {0}


@pytest.mark.slow
def test_a_frozen_encoder_is_saved_with_its_model(cohort, tmp_path):
    model, _ = trained(tmp_path, cohort, write_ecgfounder, tabular=["age"])
    assert_learnt(model, cohort)
    assert "500 Hz" in model.preparation
    assert "250 Hz" not in model.preparation


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("write", "how", "first_changed"),
    [
        (write_ecgfounder, "last_layers", "blocks.19."),
        (write_ecgfounder, "all", "stem."),
        (write_hubert_ecg, "lora", "stem."),
    ],
)
def test_fine_tuning_changes_the_layers_that_it_should(cohort, tmp_path, write, how, first_changed):
    model, pretrained = trained(tmp_path, cohort, write, fine_tune=how)
    assert_learnt(model, cohort)
    before = pretrained.model.state_dict()
    after = model.ensemble.network.members[0].encoder.merged_into(pretrained).model.state_dict()
    assert next(key for key in before if not torch.equal(before[key], after[key])).startswith(first_changed)


@pytest.mark.slow
def test_an_export_scores_raw_ecgs_as_its_model_does(cohort, tmp_path):
    trained(tmp_path, cohort, write_hubert_ecg, fine_tune="last_layers", tabular=["age"])
    export_model(str(tmp_path / "model"), tmp_path / "export")  # which stops if the two differ
    assert {"encoder.onnx", "model-0.onnx"} <= {file.name for file in (tmp_path / "export").iterdir()}


def test_settings_that_cannot_be_met_are_refused(cohort, tmp_path):
    with pytest.raises(InputError, match="not both"):
        study_of(encoder="ecgfounder:a.pth", network="mine.py:Net")
    with pytest.raises(InputError, match="needs an `encoder`"):
        study_of(fine_tune="lora")
    name, file = write_panecho(tmp_path / "panecho.pt")[0], cohort.path.with_name("e0.hea")
    assert study_of(encoder=name).recipe({}).model.weight_files == local_weights(name)
    with pytest.raises(InputError, match="takes pictures"):
        WAVEFORMS.store({content_hash(file): file}, [name], Preparation(), Store(tmp_path / "store"))


def test_the_report_warns_of_a_data_set_that_the_encoder_has_seen():
    names = ["waveform", "ecgfounder:a.pth", "hubert-ecg:b", "hubert-ecg:b, before its last layer"]
    (warning,) = leakage_warnings(names, "ptbxl")
    assert warning.startswith("HuBERT-ECG was pretrained on PTB-XL.")
    assert not leakage_warnings(names, "echonext")
