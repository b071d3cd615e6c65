"""Stores a workspace that has lived: run, retrained, promoted, recalibrated and rolled back. It is synthetic.

cd tests && python -m released.living VERSION

The archive holds the absolute paths of the workspace and of the code, and the account's name. So the
workspace is made under /srv, and the code should be run from there too, with LOGNAME=chordae.
"""

import json
import shutil
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from chordae.cohort.patient_sets import save_observed_patients
from chordae.core.workspace import Workspace
from chordae.model.saved import load_model, save_calibrators
from chordae.operations.jobs import results
from chordae.operations.jobs.remote import Remote
from chordae.operations.promotion.automatic import gate_version
from chordae.study.loading import load_study
from chordae.tracking.git import git_commit
from chordae.tracking.importing import register_folder
from chordae.tracking.model_provenance import ModelProvenance
from pipelines.ecg_shd.files import microvolts, write_wfdb
from support.clinic import client_of
from support.commands import call, set_params

NAME, ARCHIVE = "ecg-shd", "lived.tar.xz"
ROOT, SOURCE, REMOTE = Path("/srv/study"), Path("/srv/ecgs"), Path("/srv/shelf")
_LEFT_OUT = (".chordae/logs", ".chordae/store", ".dvc/tmp", ".git")


def write_cohort(folder, patients):
    folder.mkdir(exist_ok=True)
    rows = []
    for number in range(patients):
        path = write_wfdb(folder / f"e{number:02}", microvolts(number) * (1 + number % 2))
        person = {"patient_id": f"SYN-{number:03}", "age": 20 + number, "sex": "MF"[number % 3 % 2]}
        rows.append(person | {"path": path.name, "tall": number % 2, "synthetic": 1})
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)


def recalibrate(workspace, parent):
    """As `drift --recalibrate` does it, which would need hundreds of patients."""
    origin, fitted = (
        ModelProvenance.of(parent),
        pd.DataFrame({"patient_id": ["SYN-900"], "content": ["0" * 16]}),
    )
    with TemporaryDirectory(dir=ROOT.parent) as scratch:
        folder = Path(shutil.copytree(origin.folder, Path(scratch, "model")))
        points = load_model(folder).calibrators
        save_calibrators(
            folder, points, synthetic=True, other_cohort=save_observed_patients(workspace, fitted)
        )
        tags = {"kind": "recalibration", "method": "platt", "parent": parent, "cohort": "drift"}
        version = register_folder(folder, NAME, tags | origin.citation).version
    gate_version(workspace, load_study(workspace.params, NAME), version)


def live():
    write_cohort(SOURCE, 30)
    options = ["--pipeline", NAME, "--data", SOURCE, "--label", "tall", "--in-place", "--split=held-out"]
    call(ROOT.parent, "chordae", "init", ROOT, *options)
    call(ROOT, "dvc", "remote", "add", "--default", "shelf", REMOTE)
    call(ROOT, "git", "config", "user.name", "chordae")
    call(ROOT, "git", "config", "user.email", "chordae@localhost")
    set_params(
        ROOT,
        split={"folds": 2, "gate_share": 0.8},
        model={"width": 2, "tabular": ["age"]},
        train={"epochs": 2, "learning_rate": 0.003},
        search={"trials": 1},
        evaluate={"by": [], "bootstrap": 100},
        gate={"min_patients": 10, "auroc_margin": 0.45, "calibration_error": 2, "sensitivity_floor": 0.3},
    )
    call(ROOT, "git", "commit", "--all", "--message", "Add a remote")
    call(ROOT, "chordae", "run")
    write_cohort(SOURCE, 70)
    call(ROOT, "sh", "-c", "chordae retrain; test $? -ne 1")
    call(ROOT, "sh", "-c", "chordae promote --override --reason 'A drill' || true")
    with chdir(ROOT):
        recalibrate(workspace := Workspace(ROOT), f"{NAME}/2")
        call(ROOT, "chordae", "rollback", "--reason", "The drill is over", "--by", "The duty officer")
        remote = Remote(workspace, NAME)
        results.publish(remote, results.Results(git_commit(workspace), "", 0, remote.stages(), None))
    call(ROOT, "sh", "-c", f"chordae drift {NAME}@champion --data {SOURCE}; test $? -ne 1")


def scores(recordings):
    """Of each version."""
    found = {}
    for version in client_of(ROOT).search_model_versions():
        out = ROOT.with_name("scores.csv")
        call(ROOT, "chordae", "predict", f"{NAME}/{version.version}", recordings, "--out", out, "--no-log")
        found[version.version] = pd.read_csv(out)[["raw_tall", "p_tall"]].iloc[0].to_dict()
    return found


def anonymous(member):
    if member.name.removeprefix("study/") in _LEFT_OUT or member.issym():
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    stored = Path(__file__).with_name(sys.argv[1])
    live()
    (stored / "lived.json").write_text(json.dumps(scores(stored / "recordings" / NAME), indent=1) + "\n")
    with tarfile.open(stored / ARCHIVE, "x:xz", preset=9) as archive:
        archive.add(ROOT, "study", filter=anonymous)
        archive.add(REMOTE / "chordae", "shelf/chordae", filter=anonymous)
