"""Plays five weeks of a real study, and keeps a copy of its workspace after each."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from chordae.cli.app import app
from support.clinic import (
    NAME,
    admit,
    aliases_of,
    client_of,
    manifest_of,
    save_manifest,
    splits_of,
)


@dataclass(frozen=True)
class Week:
    output: str
    summary: dict
    aliases: dict
    splits: dict
    copy: Path  # of the workspace afterwards


def copy_of(root, target):
    """Thousands of files that never change are linked."""

    def copy_file(source, destination):
        lasting = source.endswith(".png") or "/.dvc/cache/" in source
        (os.link if lasting else shutil.copy2)(source, destination)

    return shutil.copytree(root, target, copy_function=copy_file)


def command(*arguments, status=0):
    """In this process, to import once. Returns all that was printed, and standard output alone."""
    with tempfile.TemporaryFile("w+") as progress:
        stderr = os.dup(2)
        os.dup2(progress.fileno(), 2)
        try:
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        progress.seek(0)
        output = progress.read() + done.output
    assert done.exit_code == status, output
    return output, done.stdout


def enter(root, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # which MLflow sets, so that it is put back
    monkeypatch.setenv("PATH", os.environ["PATH"])


def five_weeks(root):
    data, played = root / "data" / NAME, {}

    def play(name, *arguments, status=0):
        output, stdout = command(*arguments, status=status)
        summary = json.loads(stdout) if arguments == ("retrain",) else {}
        copy = copy_of(root, root.with_name(name))
        played[name] = Week(output, summary, aliases_of(client_of(root)), splits_of(root), copy)

    command("run")
    play("nothing new", "retrain")

    first = manifest_of(root)
    save_manifest(root, first[20:], admit(data, 300, 1000))  # twenty leave
    play("good data", "retrain")

    grown = pd.concat([manifest_of(root), admit(data, 1300, 30), admit(data, 0, 20, visit=2)])  # and return
    trained_on = grown["patient_id"].map(splits_of(root)) == "development"
    save_manifest(root, grown.assign(finding=grown["finding"].mask(trained_on, 1 - grown["finding"])))
    play("corrupted labels", "retrain", status=3)

    save_manifest(root, grown, admit(data, 1330, 5).assign(finding="perhaps"))
    play("invalid manifest", "retrain", status=2)

    play("rollback", "rollback", "--reason", "More referrals than *expected*", "--by", "The duty officer")
    return played
