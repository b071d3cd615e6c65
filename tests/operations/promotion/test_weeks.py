"""A real study over five weeks, under the default policy."""

import json
import os
import shutil
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from sklearn.metrics import roc_auc_score

from chordae.cohort.cohort import Cohort
from chordae.cohort.ledger import Ledger, ledger_path
from chordae.cohort.patient_sets import save_observed_patients
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.model.file_scoring import score_files
from chordae.model.saved import load_model, save_calibrators
from chordae.operations.promotion import versioning
from chordae.operations.promotion.automatic import gate_version
from chordae.operations.promotion.manual import SignOff, promote, rollback
from chordae.operations.promotion.retraining import retrain
from chordae.study.dvc_repro import reproduce
from chordae.study.loading import load_study
from chordae.study.publishing import publish
from chordae.tables.table import Table
from chordae.tracking.decisions.journal import Journal
from chordae.tracking.decisions.leakage import leakage_of, ledger_hash
from chordae.tracking.decisions.records import ChampionChange, GateDecision, Retrain
from chordae.tracking.importing import register_folder
from chordae.tracking.lookup import download_model
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.server import connect
from operations.promotion.weeks import command, copy_of, enter, five_weeks
from support.clinic import (
    NAME,
    admit,
    aliases_of,
    client_of,
    manifest_of,
    save_manifest,
    splits_of,
    start_study,
)
from support.commands import call, set_params, stages_run
from support.forked import chordae
from support.histories import clone_of, commit, standing_of

pytestmark = [pytest.mark.study, pytest.mark.slow]


@pytest.fixture(scope="module")
def weeks(tmp_path_factory, webhook):
    root = start_study(tmp_path_factory.mktemp("weeks") / "study")
    call(root, "dvc", "remote", "add", "--default", "shelf", root.with_name("shelf"))
    commit(root)
    with pytest.MonkeyPatch.context() as monkeypatch:
        enter(root, monkeypatch)
        monkeypatch.setenv("CHORDAE_WEBHOOK_URL", f"{webhook.url}/200")
        return five_weeks(root)


@pytest.fixture
def revisit(weeks, tmp_path, monkeypatch):
    """Enters a copy of the workspace as it was after a week."""

    def revisited(week):
        root = copy_of(weeks[week].copy, tmp_path / "copy")
        enter(root, monkeypatch)
        workspace = Workspace(root)
        return Journal.open(connect(workspace), workspace, NAME), load_study(workspace.params, NAME)

    return revisited


def test_week_1_without_new_data_nothing_runs(weeks):
    week = weeks["nothing new"]
    assert (week.summary["outcome"], stages_run(week.output)) == ("unchanged", [])
    assert week.aliases == {"champion": 1, "reference": 1}
    assert "gate" not in week.splits.values()


def test_week_2_good_data_bring_a_promotion(weeks):
    week = weeks["good data"]
    assert (
        week.summary.items()
        >= {"outcome": "promoted", "champion": 2, "previous_champion": 1, "look": 1}.items()
    )
    assert "version 2; the champion is still version 1" in week.output, "the stages alone move nothing"
    assert week.aliases == {"champion": 2, "reference": 1}
    assert list(week.splits.values()).count("gate") == 700
    version = client_of(week.copy).get_model_version(NAME, "2")
    assert (version.tags["standing"], version.tags["gate"]) == ("champion", "passed")
    assert "**Synthetic patients.**" in version.description
    assert "| AUROC against the champion&emsp; | passed&emsp; |" in version.description
    committed = call(week.copy, "git", "show", "--name-only", week.summary["commit"]).split()
    assert {"dvc.lock", f"data/{NAME}.dvc", f"registry/{NAME}/history.json"} <= set(committed)


def test_week_3_corrupted_labels_are_refused_and_the_champion_is_untouched(weeks):
    week, before = weeks["corrupted labels"], weeks["good data"]
    assert (week.summary["outcome"], week.summary["look"]) == ("refused", 2)
    assert week.aliases == {"champion": 2, "challenger": 3, "reference": 1}
    assert [reason.partition(":")[0] for reason in week.summary["reasons"][:2]] == [
        "AUROC against the champion",
        "AUROC against the reference",
    ]
    now, then = (client_of(each.copy).get_model_version(NAME, "2") for each in (week, before))
    assert (now.tags, now.description) == (then.tags, then.description)
    assert client_of(week.copy).get_model_version(NAME, "3").tags["gate"] == "refused"


def test_week_4_an_invalid_manifest_stops_before_training(weeks):
    week = weeks["invalid manifest"]
    assert (week.summary["outcome"], week.summary["champion"], stages_run(week.output)) == ("invalid", 2, [])
    assert "perhaps" in week.output
    assert len(client_of(week.copy).search_model_versions()) == 3


def test_week_5_a_rollback_records_who_when_and_why(weeks):
    week = weeks["rollback"]
    assert week.aliases["champion"] == 1
    restored, withdrawn = (client_of(week.copy).get_model_version(NAME, number) for number in "12")
    assert (restored.tags["standing"], withdrawn.tags["standing"]) == ("champion", "rolled back")
    assert restored.tags["standing.who"] == "The duty officer"
    assert restored.tags["standing.why"] == "More referrals than *expected*"
    assert abs(pd.Timestamp(restored.tags["standing.when"]) - pd.Timestamp.now("UTC")) < pd.Timedelta(hours=2)
    assert "More referrals than &#42;expected&#42;" in withdrawn.description


def test_a_clone_has_the_same_versions_decisions_and_champion_and_so_has_a_workspace_without_its_state(
    weeks, tmp_path
):
    """The newest model was refused, and the one before it rolled back."""
    root = copy_of(weeks["rollback"].copy, tmp_path / "origin")
    expected = standing_of(root, NAME)
    assert (expected["aliases"], len(expected["versions"])) == (weeks["rollback"].aliases, 3)
    assert [each["look"] for each in expected["decisions"] if each["kind"] == "gate"] == ["1", "2"]

    clone = clone_of(root, tmp_path / "clone")  # with only what the commands committed and pushed
    admit(tmp_path / "new", 5000, 3).to_csv(tmp_path / "new" / "manifest.csv", index=False)
    for folder in (root, clone):
        chordae(folder, "predict", f"{NAME}@champion", tmp_path / "new", "--out", f"../{folder.name}.csv")
    assert (tmp_path / "clone.csv").read_text() == (tmp_path / "origin.csv").read_text()
    assert standing_of(clone, NAME) == expected

    shutil.rmtree(clone / ".chordae")
    assert "version 3; the champion is still version 1" in chordae(clone, "run")
    assert standing_of(clone, NAME) == expected
    assert call(clone, "git", "status", "--porcelain") == ""
    assert "last decided as: refused" in chordae(clone, "retrain")
    assert "at look 3" in chordae(clone, "promote", f"{NAME}/2"), "the gate has grown, and looks count on"


def test_patients_whom_a_run_takes_in_after_the_first_version_reach_the_gate(revisit):
    journal, _ = revisit("nothing new")
    root = journal.workspace.root
    save_manifest(root, manifest_of(root), admit(root / "data" / NAME, 300, 100))
    for stage in ("ingest", "split"):
        command("stage", stage, NAME)
    assert list(splits_of(root).values()).count("gate") == 70


def test_an_undecided_for_a_missing_recalibration_list_ends_once_the_list_is_back(revisit, tmp_path):
    journal, study = revisit("good data")
    workspace, origin = journal.workspace, ModelProvenance.of(f"{NAME}/2")
    folder = Path(shutil.copytree(origin.folder, tmp_path / "model"))
    roster = save_observed_patients(
        workspace, pd.DataFrame({"patient_id": ["elsewhere"], "content": ["0" * 16]})
    )
    save_calibrators(folder, {}, synthetic=True, other_cohort=roster)
    version = register_folder(folder, NAME, {"kind": "recalibration"} | origin.citation).version
    command("backup", str(tmp_path / "backup.zip"))
    shutil.rmtree(workspace.state / "recalibrations")
    for _ in range(2):
        assert "not on record here" in gate_version(workspace, study, version).text
    assert len(journal.all(GateDecision)) == 2
    command("restore", str(tmp_path / "backup.zip"))
    assert gate_version(workspace, study, version).look == 2


def test_nobody_changes_split_and_those_who_return_get_theirs_back(weeks):
    ledgers = [week.splits for week in weeks.values()]
    assert all(earlier.items() <= later.items() for earlier, later in pairwise(ledgers))
    exams = Cohort.load(weeks["corrupted labels"].copy / "results" / NAME / "prepare").examinations
    returned = exams[exams["exam_id"].str.endswith("-2")]
    assert len(returned) == 20
    assert set(returned["split"]) == {"development", "test"}
    assert returned["split"].equals(returned["patient_id"].map(ledgers[0]))


def test_the_webhook_gets_each_summary_and_no_patient_leaves_the_workspace(weeks, webhook):
    assert webhook.posted == [week.summary for week in weeks.values() if week.summary]
    root = weeks["rollback"].copy
    stored = [path.read_bytes() for path in (root / ".chordae" / "mlflow").rglob("*") if path.is_file()]
    history = call(root, "git", "log", "--patch").encode()
    assert not any(b"WARD-" in each for each in (*stored, history, json.dumps(webhook.posted).encode()))
    predictions = pd.read_csv(root / "results" / NAME / "predictions" / "predictions.csv")
    assert set(predictions["patient_id"].map(weeks["rollback"].splits)) == {"development", "test"}


def test_the_gates_figure_is_that_of_the_registered_models_on_the_gate_patients_alone(weeks, revisit):
    journal, _ = revisit("good data")
    rows = manifest_of(journal.workspace.root)
    rows = rows[rows["patient_id"].map(weeks["good data"].splits) == "gate"].astype("str")
    areas = []
    for version in (2, 1):
        model = load_model(download_model(f"{NAME}/{version}"))
        scored = score_files(model, Table(Path(), rows), journal.workspace.data(NAME)).predictions
        areas.append(roc_auc_score(scored["y_finding"], scored["p_finding"]))
    figures = journal.client.get_run(weeks["good data"].summary["gate_run"]).data.metrics
    assert figures["auroc_against_the_champion"] == pytest.approx(areas[0] - areas[1], abs=1e-9)


def test_a_refusal_is_not_tried_again_and_only_a_reason_overrides_it(revisit):
    journal, _ = revisit("corrupted labels")
    workspace = journal.workspace
    assert "last decided as: refused" in retrain(workspace, NAME).text
    assert promote(workspace, None, SignOff(why="It looks fine")).status == 3
    assert len(journal.all(GateDecision)) == 2, "the same evidence is no further look"
    with pytest.raises(InputError, match="needs a reason"):
        promote(workspace, None, SignOff(why=" "), override=True)
    with pytest.raises(InputError, match="names the patient WARD-00031"):
        promote(workspace, None, SignOff(why="It gets ward-00031 right"), override=True)
    assert journal.alias("champion") == 2
    promote(workspace, None, SignOff(why="A drill"), override=True)
    assert journal.client.get_model_version(NAME, "3").tags["standing"] == "champion by override"


def test_approval_and_an_earlier_rollback_each_hold_a_version_that_passes(revisit):
    journal, study = revisit("rollback")
    workspace, cautious = (
        journal.workspace,
        replace(study, gate=study.gate.model_copy(update={"approval": True})),
    )
    assert "was once rolled back" in gate_version(workspace, study, 2).text
    assert (gate_version(workspace, cautious, 2).status, journal.alias("champion")) == (5, 1)
    set_params(workspace.root, gate={"sensitivity_floor": 0.88, "alpha": 0.001})
    assert promote(workspace, NAME, SignOff()).outcome == "undecided", "a pass under another policy is none"
    set_params(workspace.root, gate={"sensitivity_floor": None, "alpha": 0.05})
    command("promote", "--by", "A reviewer")
    assert journal.alias("champion") == 2
    assert journal.client.get_model_version(NAME, "2").tags["gate"] == "passed"
    assert (journal.all(ChampionChange)[-1].action, journal.all(ChampionChange)[-1].who) == (
        "promotion",
        "A reviewer",
    )


def test_a_rollback_can_be_undone_by_naming_the_version(revisit):
    journal, _ = revisit("rollback")
    with pytest.raises(InputError, match="version 3 of lung-mil is not a former champion"):
        command("rollback", NAME, "--reason", "It was a coding error", "--to", "3")
    command("rollback", NAME, "--reason", "It was a coding error", "--to", "2")
    assert journal.alias("champion") == 2


def test_too_few_gate_patients_are_undecided_and_cost_no_look(revisit):
    journal, study = revisit("corrupted labels")
    demanding = replace(study, gate=study.gate.model_copy(update={"min_patients": 400}))
    summary = gate_version(journal.workspace, demanding, 1)
    assert (summary.outcome, summary.look, summary.champion) == ("undecided", None, 2)
    assert "needs 400" in summary.text


def test_a_champion_that_has_seen_a_test_patient_is_detected(revisit):
    """The ledger is lost and drawn again, and another model is trained under the new one."""
    journal, _ = revisit("nothing new")
    root, before = journal.workspace.root, splits_of(journal.workspace.root)
    for lost in (root / "dvc.lock", ledger_path(journal.workspace, NAME)):
        lost.unlink()
    set_params(root, split={"seed": 1})
    study = load_study(journal.workspace.params, NAME)
    reproduce(journal.workspace, [study])
    output = publish(journal.workspace, study).describe()
    leaked = sum(
        (before[patient], split) == ("development", "test") for patient, split in splits_of(root).items()
    )
    assert leaked > 0
    finding = f"was developed on {leaked} of the test patients"
    assert f"the champion is still version 1, which {finding}" in output
    assert journal.client.get_model_version(NAME, "1").tags["leak"] == f"It {finding}."
    summary = promote(journal.workspace, f"{NAME}/2", SignOff())
    assert (summary.outcome, summary.reasons) == (
        "undecided",
        (f"Independence of the champion: version 1 {finding}.",),
    )
    with pytest.raises(InputError, match="parted ways"):
        versioning.catch_up_ledger(journal)


def test_a_version_is_vouched_for_by_the_lineage_or_not_at_all(weeks, revisit):
    journal, _ = revisit("corrupted labels")
    root, path = journal.workspace.root, ledger_path(journal.workspace, NAME)
    shutil.rmtree(root / ".dvc" / "cache")
    shelf = shutil.copytree(
        weeks["rollback"].copy.with_name("shelf"), root.with_name("shelf"), copy_function=os.link
    )
    md5 = ledger_hash(journal, 1)
    (shelf / "files" / "md5" / md5[:2] / md5[2:]).unlink()
    call(root, "dvc", "remote", "modify", "shelf", "url", shelf)
    cohort = Cohort.load(root / "results" / NAME / "prepare")
    assert leakage_of(journal, 1, cohort).seen == {}, "its ledger is lost"
    ledger = replace(Ledger.load(path), lineage=[])
    path.unlink()
    ledger.save(path)
    assert leakage_of(journal, 1, cohort).seen is None
    assert leakage_of(journal, 2, cohort).seen == {}, "its ledger comes from the remote"


def test_a_clone_that_is_behind_takes_up_the_newest_ledger(weeks, revisit):
    journal, _ = revisit("corrupted labels")
    root = journal.workspace.root
    shutil.rmtree(root / ".dvc" / "cache")
    stale = ledger_path(Workspace(weeks["nothing new"].copy), NAME)
    shutil.copyfile(stale, ledger_path(journal.workspace, NAME))
    versioning.catch_up_ledger(journal)
    assert splits_of(root) == weeks["corrupted labels"].splits


def test_a_second_retrain_or_a_run_is_turned_away_and_a_rollback_is_not(revisit):
    journal, _ = revisit("good data")
    workspace = journal.workspace
    with FileLock(workspace.state / "locks" / "retrain.lock"):
        assert retrain(workspace, NAME, force=True).status == 75
        assert "another retrain or run is under way" in command("run", status=75)[0]
        assert rollback(workspace, None, SignOff(why="It cannot wait")).champion == 1
    assert retrain(workspace, NAME).outcome == "unchanged", "the same data do not undo the rollback"
    assert journal.alias("champion") == 1


def test_kills_leave_one_champion_and_the_next_run_completes(weeks, revisit):
    journal, _ = revisit("nothing new")
    root = journal.workspace.root
    shutil.rmtree(root / "data" / NAME)
    copy_of(weeks["good data"].copy / "data" / NAME, root / "data" / NAME)
    steps = ["split:run_stage", "_record:create_run", "change_champion:set_registered_model_alias"]
    output = call(root, sys.executable, Path(__file__).with_name("killing.py"), "|".join(steps), "retrain")
    *kills, summary, last = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    assert [(kill["killed_at"], kill["champions"]) for kill in kills] == list(
        zip(steps, [[1]] * 2 + [[2]], strict=True)
    )
    assert (last["exit"], summary["outcome"], summary["look"]) == (0, "promoted", 1)
    assert (splits_of(root), aliases_of(journal.client)) == (
        weeks["good data"].splits,
        weeks["good data"].aliases,
    )
    assert [(move.previous, move.version) for move in journal.all(ChampionChange)] == [(None, 1), (1, 2)]
    assert [attempt.state for attempt in journal.all(Retrain, None)] == ["KILLED"] * 3 + ["FINISHED"]
    assert journal.client.get_model_version(NAME, "2").tags["standing"] == "champion"
