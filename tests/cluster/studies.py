"""A tiny study, and its jobs."""

import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import boto3
from mlflow import MlflowClient

from cluster.hosts import ADDRESSES, Host, wait_for
from cluster.probed import Probe
from cluster.servers import BUCKET, Server
from support.bags import demo_settings
from support.commands import call, set_params

DASHBOARD = f"http://{ADDRESSES['head']}:8265"
EPOCHS, STEPS_AN_EPOCH = 9, 6  # two workers' shares of three steps


@dataclass(frozen=True)
class Cluster:
    head: Host
    node: Host
    s3: Server
    mlflow: Server
    probe: Probe
    common: Path
    laptop: Path

    def add_node(self):
        self.node.boot()
        self.node.start_ray(f"--address={self.head.address}:6379")

    def upload(self, folder, prefix):
        client = boto3.client("s3")
        for path in filter(Path.is_file, folder.rglob("*")):
            client.put_object(
                Bucket=BUCKET, Key=f"{prefix}/{path.relative_to(folder)}", Body=path.read_bytes()
            )
        return f"s3://{BUCKET}/{prefix}"

    def runs(self, study, kind):
        """Their statuses, oldest first."""
        client = MlflowClient()
        experiment = client.get_experiment_by_name(study).experiment_id
        found = client.search_runs([experiment], f"tags.kind = '{kind}'", order_by=["start_time ASC"])
        return [run.info.status for run in found]

    def versions(self, study):
        return MlflowClient().search_model_versions(f"name = '{study}'")


def chordae(folder, *arguments, **settings):
    return call(
        folder, "chordae", *arguments, **{"MLFLOW_TRACKING_URI": os.environ["MLFLOW_TRACKING_URI"]} | settings
    )


def commit(workspace):
    call(workspace, "git", "add", "--all")
    call(
        workspace, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Change"
    )


def make_study(cluster, name, source):
    workspace = cluster.laptop / name
    chordae(
        cluster.laptop,
        "init",
        workspace,
        "--pipeline",
        name,
        "--data",
        source,
        "--label",
        "finding",
        "--split=held-out",
    )
    set_params(workspace, **demo_settings())
    set_params(
        workspace,
        prepare={"frames": 1, "size": 32, "precision": "fp32"},
        split={"folds": 4},
        model={"normaliser": {"choose": ["standardise", "none"]}, "hidden": 8},
        train={"epochs": EPOCHS, "batch_size": 4, "patience": EPOCHS, "workers": 2, "zero_stage": 2},
        search={"trials": 4, "min_epochs": 2},
        evaluate={"bootstrap": 100, "by": []},
    )
    params = workspace / "params.yaml"
    params.write_text(params.read_text().replace("pipeline: lung-mil", "pipeline: calm"))
    with (workspace / ".dvc" / "config").open("a") as config:
        config.write(f"    remote = storage\n['remote \"storage\"']\n    url = s3://{BUCKET}/dvc-{name}\n")
    commit(workspace)
    return workspace


class Running:
    """A command of chordae's, with a process group of its own as in a terminal."""

    def __init__(self, workspace, *arguments):
        self.log = workspace.with_suffix(".txt")
        with self.log.open("w") as log:
            self.client = subprocess.Popen(
                ["chordae", *arguments],
                cwd=workspace,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def until(self, condition, what):
        wait_for(lambda: self.client.poll() is not None or condition(), what)
        assert self.client.poll() is None, self.log.read_text()

    def held(self, probe, kind, count):
        probe.hold(kind, count)
        self.until(lambda: probe.distinct(kind) >= count, f"{kind} {count}")

    def press_ctrl_c(self):
        os.killpg(self.client.pid, signal.SIGINT)

    def ended(self, status):
        wait_for(lambda: self.client.poll() is not None, "the job's end", 1200)
        output = self.log.read_text()
        assert self.client.returncode == status, output
        return output


def submit(workspace):
    return Running(workspace, "submit", "--address", DASHBOARD)
