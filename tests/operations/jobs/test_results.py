"""What travels between a client and its jobs, through a DVC remote that is a folder."""

import json
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from dvc.repo import Repo

from chordae.cohort.ledger import Ledger
from chordae.core import privacy
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.operations.jobs import results
from chordae.operations.jobs.bundle import FORMAT, describe, pack
from chordae.operations.jobs.remote import Remote
from chordae.operations.jobs.secrets import refuse_credentials_in, without_secrets
from chordae.pipeline import find_pipeline
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import SYNTHETIC, preset_params
from support.forked import chordae

LEDGER = "results/s/ledger.json"
STAGES = {"split": {"foreach": ["s"], "do": {"cmd": "true", "outs": [{LEDGER: {"persist": True}}]}}}


@pytest.fixture
def clone(tmp_path):
    """Makes a workspace whose ledger holds these patients."""
    subprocess.run(["git", "init", "--quiet", tmp_path / "origin"], check=True)
    with Repo.init(str(tmp_path / "origin")) as repo, repo.config.edit() as config:
        config["core"].update(remote="storage", analytics=False)
        config["remote"]["storage"] = {"url": str(tmp_path / "remote")}
    (tmp_path / "origin" / "dvc.yaml").write_text(json.dumps({"stages": STAGES}))

    def make(patients):
        root = shutil.copytree(tmp_path / "origin", tmp_path / f"with {patients}")
        remote = Remote(Workspace(root), "s")
        if patients:
            (root / LEDGER).parent.mkdir(parents=True)
            Ledger({}, dict.fromkeys(patients, "test"), {}, {}).save(root / LEDGER)
            with chdir(root), Repo() as repo:
                repo.commit("split@s", force=True)
            remote.push()
        return remote

    return make


def publish(remote, sent="", pointer=None, **more_stages):
    results.publish(remote, results.Results("first", sent, 0, remote.stages() | more_stages, pointer))


def patients_of(remote):
    return "".join(sorted(Ledger.load(remote.workspace.root / LEDGER).splits))


@pytest.mark.parametrize(("sent", "expected"), [("", "AB"), ("A", "AB"), ("ABC", "ABC")])
def test_a_job_starts_from_the_newest_ledger(clone, sent, expected):
    publish(clone("AB"))
    results.start_from_published(job := clone(sent))
    job.pull(sources=True)
    assert patients_of(job) == expected


def test_a_job_takes_up_the_last_ones_stages_unless_its_sender_has_worked_on(clone):
    job = clone("AB")
    lock, trained = job.workspace.root / "dvc.lock", {"train@s": {"cmd": "true"}}
    as_sent = lock.read_text()
    publish(job, results.start_from_published(job), **trained)
    results.start_from_published(job)
    assert job.stages().keys() == {"split@s", "train@s"}
    lock.write_text(as_sent + "  tune@s:\n    cmd: 'true'\n")
    results.start_from_published(job)
    assert job.stages().keys() == {"split@s", "tune@s"}


def test_a_job_with_nothing_new_keeps_the_pointer_to_the_data_of_its_stages(clone):
    job = clone("AB")
    publish(job, pointer="new data", **{"ingest@s": {"cmd": "one"}})
    for command, pointer in (("one", "new data"), ("other", None)):
        publish(job, **{"ingest@s": {"cmd": command}})
        assert job.published()["pointer"] == pointer


@pytest.mark.parametrize(
    "line", ["sse_customer_key = k", "password = p", "url = https://me:p@example.org/dvc"]
)
def test_a_secret_in_the_shared_configuration_is_not_sent(clone, tmp_path, line):
    workspace = clone("").workspace
    with (workspace.root / ".dvc" / "config").open("a") as config:
        print(f"    {line}", file=config)
    with pytest.raises(InputError, match=r"\.dvc/config holds"):
        pack(workspace, None, tmp_path)


def test_splits_are_never_lost_between_a_client_and_its_jobs(clone):
    older, other = clone("A"), clone("AC")
    with pytest.raises(InputError, match="no job has published"):
        results.fetch(older)
    publish(clone("AB"))
    for step in (lambda: results.start_from_published(other), lambda: publish(other)):
        with pytest.raises(InputError, match="each have splits that the other lacks"):
            step()
    with pytest.raises(InputError, match="fetching would lose them"):
        results.fetch(other)
    assert results.fetch(older).commit == "first"
    assert (patients_of(older), patients_of(other)) == ("AB", "AC")


def test_a_restricted_workspace_closes_an_open_remote_and_tells_its_job(clone, tmp_path, monkeypatch):
    monkeypatch.setattr(privacy, "_withheld", privacy.PRIVATE)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are closed already
        (objects := Path(name, "files", "md5")).mkdir(parents=True)
        for folder in (objects, *objects.parents[:2]):
            folder.chmod(0o755)
        (tmp_path / "remote").symlink_to(name)
        workspace = clone("A").workspace
        assert list(objects.glob("*/*"))
        assert not objects.stat().st_mode & privacy.PRIVATE
    params = json.loads(json.dumps(preset_params(find_pipeline("lung-mil"), "small", SYNTHETIC)))
    pack(workspace, parse_study("s", params), tmp_path)
    assert describe(tmp_path).withheld == privacy.PRIVATE


def test_a_job_is_as_closed_as_its_sender_in_a_cache_that_is_open(tmp_path):
    parcel = {"format": FORMAT, "commit": "c", "project": "p", "code": {}, "withheld": privacy.PRIVATE}
    (tmp_path / "job.json").write_text(json.dumps(parcel))
    (tmp_path / "params.yaml").write_text("other: {}")  # so the job ends once it is laid out
    with tarfile.open(tmp_path / "workspace.tar", "w") as archive:
        archive.add(tmp_path / "params.yaml", "params.yaml")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (root := Path(name, "jobs", "s-p")).mkdir(parents=True)
        for folder in (root, *root.parents[:2]):
            folder.chmod(0o755)
        places = {
            "MLFLOW_TRACKING_URI": f"sqlite:///{name}/db",
            "CHORDAE_STORAGE": name,
            "CHORDAE_CACHE": name,
        }
        assert "params.yaml" in chordae(tmp_path, "job", "run", "s", status=2, **places)
        assert not (root.stat().st_mode | (root / ".git").stat().st_mode) & privacy.PRIVATE


def test_a_committed_table_or_a_local_password_is_not_sent(clone, tmp_path):
    root = clone("A").workspace.root
    for name in ("params.yaml", "labels.csv", "notes.txt", "scan.dcm", "own.py", ".dvc/config.local"):
        (root / name).write_text("")
    subprocess.run(["git", "add", "--force", "--all"], cwd=root, check=True)
    study = parse_study(
        "s", json.loads(json.dumps(preset_params(find_pipeline("lung-mil"), "small", SYNTHETIC)))
    )
    pack(Workspace(root), study, tmp_path)
    with tarfile.open(tmp_path / "workspace.tar") as archive:
        sent = {name for name in archive.getnames() if not name.endswith("ignore")}
    assert sent == {".dvc/config", "dvc.lock", "dvc.yaml", "own.py", "params.yaml"}


def test_secrets_stay_out_of_logs_and_commands(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "k3y/of+the=bucket")
    monkeypatch.setenv("CHORDAE_WEBHOOK_URL", "https://chat.example/T0/abc")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    line = "false: k3y/of+the=bucket at http://me:hunter2@mlflow/api, then https://chat.example/T0/abc"
    assert without_secrets(line) == "false: *** at http://***@mlflow/api, then ***"
    refuse_credentials_in("ssh://git@example.org/study.git", "--repository")
    with pytest.raises(InputError, match="--repository holds credentials"):
        refuse_credentials_in("https://t0ken@example.org/study.git", "--repository")
