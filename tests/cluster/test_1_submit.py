"""An undisturbed job, and what follows from it."""

import json
import os
import re
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest
import requests
from mlflow import MlflowClient
from ray.job_submission import JobSubmissionClient

from chordae_store import directory_at
from cluster.hosts import wait_for
from cluster.manifests import MANIFESTS, cron_script
from cluster.servers import BUCKET
from cluster.studies import DASHBOARD, EPOCHS, STEPS_AN_EPOCH, Running, chordae, commit
from support.commands import call, stages_run

TOLERANCE = 1e-6


def test_the_hosts_are_sealed_and_share_no_disk(cluster, undisturbed):
    workspace, *_ = undisturbed
    for host in (cluster.head, cluster.node):
        assert "default" not in host.run("ip", "route")
        host.run("test", "!", "-e", workspace)
    cluster.head.run("test", "-d", "cache/jobs")
    cluster.node.run("test", "!", "-e", "cache/jobs")


def test_both_nodes_encode_and_train_with_zero_2(cluster, undisturbed):
    workspace, output, events = undisturbed
    for kind in ("encoded", "step"):
        assert {host for host, _ in events[kind]} == {"head", "node"}, kind
    assert len(events["step"]) == len(set(events["step"])) == EPOCHS * STEPS_AN_EPOCH
    assert len(events["trial"]) == 2 + 4
    trained = json.loads((workspace / "results/calm/model/ensemble.json").read_text())["train"]
    assert (trained["workers"], trained["zero_stage"]) == (2, 2)
    assert "Test AUROC" in output
    assert not directory_at(f"s3://{BUCKET}/shared/checkpoints").listing()


def test_mlflow_has_the_job_the_study_and_a_version_whose_files_are_on_s3(cluster, undisturbed):
    (version,) = cluster.versions("calm")
    assert cluster.runs("calm", "job") == cluster.runs("calm", "study") == ["FINISHED"]
    tags = MlflowClient().get_run(version.run_id).data.tags
    assert tags["mlflow.source.git.commit"] == call(undisturbed[0], "git", "rev-parse", "HEAD").strip()
    assert any(
        name.endswith("weights.safetensors") for name in directory_at(f"s3://{BUCKET}/mlflow").listing()
    )


def test_no_patient_and_no_secret_is_in_what_ray_keeps_of_a_job(cluster, undisturbed):
    client = JobSubmissionClient(DASHBOARD)
    (job,) = (own for own in client.list_jobs() if own.submission_id)
    (sent,) = cluster.head.disk.glob("ray/session_2*/runtime_resources/working_dir_files/*/workspace.tar")
    with tarfile.open(sent) as archive:
        assert sorted(name for name in archive.getnames() if not name.endswith("ignore")) == [
            ".dvc/config",
            "data/calm.dvc",
            "dvc.yaml",
            "params.yaml",
        ]
    kept = repr(job) + client.get_job_logs(job.submission_id) + undisturbed[1] + sent.read_text()
    for secret in ("SYN-", os.environ["AWS_SECRET_ACCESS_KEY"], os.environ["RAY_AUTH_TOKEN"]):
        assert secret not in kept


def test_dvc_repro_here_repeats_no_work(undisturbed):
    output = call(undisturbed[0], "dvc", "repro")
    assert [line for line in output.splitlines() if line.startswith("> ")] == [
        "> chordae stage fingerprint calm"
    ]
    commit(undisturbed[0])


def test_a_fresh_clone_has_nothing_to_rerun_and_a_local_rerun_agrees(cluster, undisturbed):
    workspace, clone = undisturbed[0], cluster.laptop / "clone"
    call(cluster.laptop, "git", "clone", workspace, clone)
    call(clone, "dvc", "pull")
    assert stages_run(chordae(clone, "run")) == []
    chordae(clone, "source", "calm", f"s3://{BUCKET}/source")
    cluster.probe.reset()
    (clone / "dvc.lock").unlink()  # as `dvc repro --force`, in half the time
    forced = chordae(clone, "run")
    assert {"ingest", "prepare", "tune", "train", "predict", "evaluate"} <= set(stages_run(forced))
    for kind in ("encoded", "trial", "step"):  # nothing came from the cluster's storage
        assert len(cluster.probe.events(kind)) == len(undisturbed[2][kind])
    here, there = (own / "results/calm" for own in (clone, workspace))
    scores = [pd.read_parquet(own / "predictions/predictions.parquet")["p_finding"] for own in (here, there)]
    print(f"local against cluster: {(scores[0] - scores[1]).abs().max():.1e}")
    assert scores[0].to_numpy() == pytest.approx(scores[1].to_numpy(), abs=TOLERANCE)
    assert (here / "metrics.json").read_text() == (there / "metrics.json").read_text()


def test_ctrl_c_on_one_machine_leaves_no_process_and_no_output(cluster, undisturbed):
    clone = cluster.laptop / "clone"
    shutil.rmtree(clone / "results/calm/train")
    shutil.rmtree(clone / ".dvc/cache")
    cluster.probe.reset()
    run = Running(clone, "run")
    run.held(cluster.probe, "step", STEPS_AN_EPOCH + 1)
    started = psutil.Process(run.client.pid).children(recursive=True)
    assert any(own.name().startswith("ray::RayTrain") for own in started)
    run.press_ctrl_c()
    assert "Traceback" not in run.ended(130)
    wait_for(lambda: not any(own.is_running() for own in started), "its processes to end", 60)
    cluster.probe.reset()
    assert not (clone / "results/calm/train").exists()
    assert [path.read_text() for path in clone.glob(".chordae/checkpoints/*/*/latest.json")] == ["1"]


def test_a_job_without_the_token_is_refused(cluster, undisturbed):
    count = len(JobSubmissionClient(DASHBOARD).list_jobs())
    assert requests.post(f"{DASHBOARD}/api/jobs/", json={"entrypoint": "true"}).status_code == 401
    for token in ("", "0" * 64):
        settings = {"RAY_AUTH_TOKEN": token, "HOME": str(cluster.laptop)}
        output = chordae(undisturbed[0], "submit", "--address", DASHBOARD, status=2, **settings)
        assert "needs the cluster's token" in output
    assert len(JobSubmissionClient(DASHBOARD).list_jobs()) == count


def test_a_client_with_other_code_is_refused(cluster, undisturbed, tmp_path):
    changed = (cluster.common / "probed_parts.py").read_text() + "print(end='')\n"
    (tmp_path / "probed_parts.py").write_text(changed)
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    output = chordae(undisturbed[0], "submit", "--address", DASHBOARD, status=2, PYTHONPATH=path)
    assert "the cluster's code differs from the client's, in the stage " in output
    assert chordae(undisturbed[0], "job", "status", "--address", DASHBOARD).endswith("failed with status 2\n")


def test_a_job_with_no_client_takes_a_repository_and_goes_on_from_the_last_job(cluster, undisturbed):
    """Its commit has no dvc.lock, as that of a schedule whose results nobody commits."""
    workspace, client = undisturbed[0], JobSubmissionClient(DASHBOARD)
    call(workspace, "git", "clone", "--bare", workspace, cluster.common / "calm.git")
    call(cluster.common / "calm.git", "git", "update-ref", "refs/heads/main", "HEAD~")
    job = client.submit_job(
        entrypoint=f"{MANIFESTS['RayJob']['spec']['entrypoint']} --source s3://{BUCKET}/source",
        runtime_env={"env_vars": {"STUDY": "calm", "WORKSPACE_REPOSITORY": f"{cluster.common}/calm.git"}},
    )
    output = chordae(workspace, "job", "follow", job, "--address", DASHBOARD)
    assert "Published" in output
    assert stages_run(output) == []


def test_batch_prediction_spreads_over_both_nodes_and_gives_the_local_scores(
    cluster, undisturbed, recordings
):
    manifest = pd.read_csv(recordings / "manifest.csv")
    copies = [manifest.assign(patient_id=manifest["patient_id"] + copy) for copy in "ab"]
    shutil.copytree(recordings, cluster.head.disk / "new")
    pd.concat(copies).to_csv(cluster.head.disk / "new" / "manifest.csv", index=False)
    cluster.probe.reset()
    cluster.probe.hold("scored", 1)  # or the node that starts first could do it all
    with ThreadPoolExecutor() as pool:
        command = ["chordae", "predict", "calm@champion", "new", "--out", "scores.csv"]
        scoring = pool.submit(cluster.head.run, *command, RAY_ADDRESS="auto")
        try:
            wait_for(lambda: scoring.done() or len(cluster.probe.hosts("scored")) == 2, "both nodes")
        finally:
            cluster.probe.hold()
        scoring.result()
    assert cluster.probe.hosts("scored") == {"head", "node"}
    spread = pd.read_csv(cluster.head.disk / "scores.csv").set_index("patient_id")["raw_finding"]
    study = pd.read_parquet(undisturbed[0] / "results/calm/predictions/predictions.parquet").query(
        "split == 'test'"
    )
    assert len(spread) == 2 * 30
    for copy in "ab":
        assert spread[study["patient_id"] + copy].to_numpy() == pytest.approx(
            study["p_finding"], abs=TOLERANCE
        )


def test_the_cron_jobs_script_retrains_through_submit(cluster, undisturbed):
    """As in its pod: a fresh clone, which never holds data."""
    script = cron_script().replace("--retrain", f"--retrain --source s3://{BUCKET}/source")
    (pod := cluster.laptop / "pod").mkdir()
    settings = {"STUDY": "calm", "WORKSPACE_REPOSITORY": f"file://{undisturbed[0]}"}
    output = call(pod, "bash", "-c", script, RAY_API_SERVER_ADDRESS=DASHBOARD, **settings)
    (summary,) = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    assert (summary["status"], summary["champion"]) == (0, 1)
    assert not (pod / "workspace" / "results").exists()
    assert len(cluster.versions("calm")) == 1


def test_a_detached_job_is_stopped_and_results_are_fetched_by_hand(undisturbed):
    workspace, address = undisturbed[0], ("--address", DASHBOARD)
    job = re.search(r"calm-[\w-]+", chordae(workspace, "submit", "--detach", *address))[0]
    chordae(workspace, "job", "stop", job, *address)
    assert chordae(workspace, "job", "status", job, *address).startswith(f"{job}  stopped")
    shutil.rmtree(workspace / "results/calm/report")
    chordae(workspace, "job", "fetch")
    assert (workspace / "results/calm/report/report.html").exists()
