"""Starting from the versions of a workspace that 0.1.0 trained, by every stage that needs no Ray."""

import json
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from chordae.cohort.cohort import Cohort
from chordae.cohort.ledger import Ledger
from chordae.cohort.lineage import Lineage
from chordae.cohort.patient_sets import PatientSet, recording_digest
from chordae.core.errors import InputError
from chordae.core.files import write_json
from chordae.core.workspace import Workspace
from chordae.model.pinned_start import SUPERVISED
from chordae.operations.transport.running import _warnings as transport_warnings
from chordae.study.ancestry import encoder_pin, pinned_start, refuse_seen_patients
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae.study.publishing import inputs_hash
from chordae.study.stages import fingerprint
from chordae.study.stages.start_text import start_warnings
from chordae.study.stages.warm_sources import Sources
from chordae.study.workspace.creation import create_workspace
from chordae.tracking.decisions.journal import Journal
from chordae.tracking.decisions.leakage import leakage_of
from chordae.tracking.dvc import dvc_repo
from chordae.tracking.history.restoring import open_registry
from chordae.tracking.importing import register_folder
from chordae.tracking.loaded_model import LoadedModel, TrainingPatients
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.registry import add_version
from chordae.tracking.start_lookup import find_encoder_lineage, find_start
from chordae.tracking.versions import LINEAGE_TAG
from released.living import write_cohort
from support.commands import call, set_params

pytestmark = pytest.mark.slow
ARCHIVE, NAME = Path(__file__).parents[1] / "released" / "0.1.0" / "lived.tar.xz", "ecg-shd"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    root = tmp_path_factory.mktemp("starts")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root, filter="tar")
    call(root / "study", "git", "init")
    return root / "study"


@pytest.fixture(scope="module")
def new(old):
    write_cohort(ecgs := old.with_name("ecgs"), 12)
    root = old.with_name("new")
    create_workspace(
        root, NAME, "manifest", ecgs, ["age:number"], "small", split="held-out", start_from=str(old)
    )
    return root


def ledger_in(root):
    return Ledger.load(root / "results" / NAME / "ledger.json")


def pinned(root, monkeypatch, start_from, **options):
    """The study, after its first stage. The old one's files are gone, so its inventory goes unchecked."""
    monkeypatch.chdir(root)
    monkeypatch.setattr("chordae.study.workspace.inventory.verify_inventory", lambda *_: None)
    set_params(root, train={"start_from": str(start_from)})
    fingerprint.run(context := Context(Workspace(root), load_study(root / "params.yaml", NAME)), **options)
    return context


def stage_files(context):
    return {file.stem: file.read_text() for file in (context.results / "code").glob("*.json")}


def changed(before, after):
    return {stage for stage in before if before[stage] != after[stage]}


def test_every_name_of_a_version_gives_its_patients_and_a_copy_says_that_it_cannot(
    old, tmp_path, monkeypatch
):
    ledger, model = ledger_in(old), old / "results" / NAME / "model"
    monkeypatch.chdir(tmp_path)
    for name in (f"{old}:{NAME}/2", f"{old}:models:/{NAME}/3", model, model / "weights.safetensors"):
        lineage = find_start(str(name)).lineage
        assert lineage.everyone.among(ledger) == ledger.folds.keys()
        assert lineage.of_fold(0).among(ledger) == {name for name, fold in ledger.folds.items() if fold}
    assert find_start(str(old)).lineage.everyone.patients < ledger.folds.keys(), "the champion is older"
    copy = find_start(str(shutil.copytree(model, tmp_path / "copy")))
    assert copy.lineage.unknown == {"an unregistered model (synthetic)"}
    with pytest.raises(InputError, match=r"no file or folder gone\.pt"):
        find_start("gone.pt")


def test_init_takes_over_the_network_and_needs_its_source_no_more(old, new):
    study = load_study(new / "params.yaml", NAME)
    model = study.recipe({}).model
    assert (model.width, model.tabular, study.starts()) == (2, (), ["start"]), "age is now the label"
    assert find_start(str(new / "start")).title == f"{NAME}/1 of the workspace study (synthetic)"
    assert call(new, "git", "ls-files", "start*").split() == ["start.dvc"]
    assert str(old) not in (new / "params.yaml").read_text()


def test_init_chooses_no_width_for_a_checkpoint_and_leaves_the_rate_to_the_search(old, new, tmp_path):
    (file := tmp_path / "theirs.pt").touch()
    given = tmp_path / "study", NAME, "manifest", old.with_name("ecgs"), ["age:number"], "small"
    (chosen,) = (
        line for line in create_workspace(*given, minutes=30, start_from=str(file)) if "Settings, for" in line
    )
    assert "train.epochs 150" in chosen
    assert "model." not in chosen
    study = load_study(tmp_path / "study" / "params.yaml", NAME)
    assert study.space["train.learning_rate"].options == (4e-5, 4e-4, 4e-3)
    assert (study.search.trials, study.search.in_order) == (3, True)


def test_an_encoder_that_learnt_a_patients_label_is_refused_with_their_later_scans(
    new, tmp_path, monkeypatch
):
    name, seen = f"registry:lungs-encoder/1#{'0' * 64}", PatientSet(frozenset(["P1"]))
    monkeypatch.setattr("chordae.study.ancestry.registered_encoders", lambda _: [name])
    set_params(new, train={"start_from": None})
    context = Context(Workspace(tmp_path), load_study(new / "params.yaml", NAME))
    set_params(new, train={"start_from": "start"})
    Ledger({}, {"P1": "test"}, {}, {"0" * 64: "P1"}).save(context.results / "ledger.json")
    cohort = Cohort(pd.DataFrame({"patient_id": ["P1"], "split": "test"}), pd.DataFrame())
    Lineage(seen).save(pin := encoder_pin(context.results / "code", name))
    refuse_seen_patients(context, cohort)
    Lineage(seen, {0: seen}).save(pin)
    with pytest.raises(InputError, match=r"learnt from 1 of .* give them other identifiers"):
        refuse_seen_patients(context, cohort)


def test_a_held_out_patient_is_refused_with_other_files_too(old, new, monkeypatch):
    seen = min(find_start(str(new / "start")).lineage.everyone.patients)
    Ledger({}, {seen: "test"}, {}, {"0" * 64: seen}).save(new / "results" / NAME / "ledger.json")
    cohort = Cohort(pd.DataFrame({"patient_id": [seen], "split": "test"}), pd.DataFrame())
    with pytest.raises(InputError, match=r"learnt from 1 of this study's held-out .* add #other-site"):
        refuse_seen_patients(pinned(new, monkeypatch, "start"), cohort)
    refuse_seen_patients(pinned(new, monkeypatch, "start#other-site"), cohort)
    cohort.examinations["split"] = "development"
    refuse_seen_patients(pinned(new, monkeypatch, "start"), cohort)
    set_params(new, split={"by": "cross-validation"})
    with pytest.raises(InputError, match="learnt from 1 of"):
        refuse_seen_patients(pinned(new, monkeypatch, "start"), cohort)


def test_a_checkpoint_that_changes_reruns_training_alone_and_the_report_doubts_it(new, monkeypatch):
    (new / "theirs.pt").write_bytes(b"first")
    context = pinned(new, monkeypatch, "theirs.pt")
    before, inputs = stage_files(context), inputs_hash(context, "data")
    (new / "theirs.pt").write_bytes(b"second")
    assert changed(before, stage_files(pinned(new, monkeypatch, "theirs.pt"))) == {"tune", "train"}
    assert inputs_hash(context, "data") != inputs
    (warning,) = start_warnings(context)
    assert "the checkpoint theirs.pt, whose patients are not on record" in warning


def test_another_studys_alias_is_followed_and_the_own_one_only_by_a_retrain(old, new, monkeypatch):
    own, other = f"{NAME}@tried", f"{old}:{NAME}@tried"
    (client := open_registry(Workspace(old))).set_registered_model_alias(NAME, "tried", "1")
    before, inputs = (
        stage_files(pinned(new, monkeypatch, other)),
        inputs_hash(pinned(old, monkeypatch, own), ""),
    )
    client.set_registered_model_alias(NAME, "tried", "2")
    assert changed(before, stage_files(pinned(new, monkeypatch, other))) == {
        "prepare",
        "tune",
        "train",
        "predict",
    }
    assert pinned_start(pinned(old, monkeypatch, own), own).title.startswith(f"{NAME}/1")
    context = pinned(old, monkeypatch, own, follow_own_alias=True)
    assert pinned_start(context, own).title.startswith(f"{NAME}/2")
    assert inputs_hash(context, "") == inputs
    assert Sources.of(context, "main").starts[own].seen == {
        0: {*filter(ledger_in(old).folds.get, ledger_in(old).folds)}
    }
    with pytest.raises(InputError, match="each run replaces"):
        pinned(old, monkeypatch, f"results/{NAME}/model")


def test_an_ancestors_patients_count_for_the_gate_for_predict_and_for_descendants(old, tmp_path, monkeypatch):
    monkeypatch.chdir(old)
    gated = min(name for name, split in ledger_in(old).splits.items() if split == "gate")
    Lineage(PatientSet(frozenset([gated])), unknown=frozenset(["the checkpoint x.pt"])).save(
        old / "ancestors"
    )
    with dvc_repo(workspace := Workspace(old)) as repo:
        (stage,) = repo.add(str(old / "ancestors"))
    parent = ModelProvenance.of(f"{NAME}/2")
    (folder := shutil.copytree(parent.folder, tmp_path / "model")).joinpath("note").write_text("another hash")
    tags = {"kind": "test", **parent.citation, LINEAGE_TAG: stage.outs[0].hash_info.value}
    version = register_folder(folder, NAME, tags).version
    journal = Journal.open(open_registry(workspace), workspace, NAME)
    leakage = leakage_of(journal, version, Cohort.load(old / "results" / NAME / "prepare"))
    assert (
        str(leakage) == "was developed on 1 of the gate patients, but the checkpoint x.pt cannot be checked"
    )
    learnt = TrainingPatients.of(LoadedModel.of(f"{NAME}/{version}"))
    assert gated in learnt.patient_sets[0].patients
    assert "descends from the checkpoint x.pt" in learnt.gaps[0]
    loaded, site = LoadedModel.of(f"{NAME}/{version}"), SimpleNamespace(warnings=[], labels=[])
    *_, warning, _ = transport_warnings(site, loaded.model, loaded.provenance, None)
    assert "descends from the checkpoint x.pt" in warning
    assert gated in find_start(f"{NAME}/{version}").lineage.everyone.patients
    (kept,) = old.glob(f"registry/{NAME}/runs/*/lineage.json")
    assert json.loads(kept.read_bytes())["everyone"]["patients"] == [gated]


def test_a_fine_tuned_encoder_knows_the_fold_that_it_never_saw_and_a_pretrained_one_spoils_none(
    old, tmp_path, monkeypatch
):
    monkeypatch.chdir(old)
    ledger, client = ledger_in(old), open_registry(Workspace(old))
    described = {"identity": "0" * 64, "trained_on": [recording_digest("1" * 64)]}
    write_json(tmp_path / "model" / "encoder" / "encoder.json", described)
    run_id, seen = client.get_model_version(NAME, "2").run_id, []
    for version in (1, 2):
        add_version(client, tmp_path / "model", f"{NAME}-encoder", run_id, {})
        lineage = find_encoder_lineage(f"registry:{NAME}-encoder/{version}#{'0' * 64}")
        assert lineage.everyone.among(ledger) == ledger.folds.keys()
        assert lineage.everyone.digests == set(described["trained_on"])
        seen.append(lineage.of_fold(0).among(ledger))
        (tmp_path / "model" / "encoder" / SUPERVISED).write_text("")
    assert seen == [set(), {name for name, fold in ledger.folds.items() if fold}]
    start = find_start(f"{old}:{NAME}-encoder/1")
    assert (start.made_with, start.lineage.of_fold(0).among(ledger)) == (f"{old}:{NAME}/2", seen[1])
    with pytest.raises(InputError, match="has another hash"):
        find_start(f"registry:{NAME}-encoder/1#{'1' * 64}")
