"""One study meets every failure in turn, and must end as the undisturbed one did. The order matters."""

import time
from contextlib import suppress

import psutil
import pytest

from chordae_store import directory_at, store_at
from cluster.hosts import wait_for
from cluster.servers import BUCKET
from cluster.studies import EPOCHS, STEPS_AN_EPOCH, make_study, submit

OUTAGE = 20  # seconds
# These belong to the cluster, and outlive every job.
RAYS_OWN = ("ray::IDLE", "ray::Dashboard", "ray::RuntimeEnv", "ray::_AutoscalingCoordinator")


class Storm:
    def __init__(self, cluster, workspace):
        self.probe, self.workspace, self.job, self.repeated = cluster.probe, workspace, None, 0

    def submit(self):
        self.job = submit(self.workspace)
        return self.job

    def reach(self, epoch):
        """Both workers wait in its second step. Returns how many steps were repeated on the way."""
        self.job.held(self.probe, "step", (epoch - 1) * STEPS_AN_EPOCH + 3)
        self.job.until(lambda: self.probe.distinct("step") % 2 == 0, "the other worker")
        before, self.repeated = self.repeated, self.probe.repeated("step")
        return self.repeated - before


@pytest.fixture(scope="module")
def storm(cluster, recordings):
    """Its recordings go through the DVC remote, and it finds none of the other study's work."""
    directory_at(f"s3://{BUCKET}/shared").clear()
    cluster.probe.reset()
    return Storm(cluster, make_study(cluster, "stormy", recordings))


def kill(processes):
    assert processes
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def at_work(host):
    return [process for name in ("bin/chordae", "ray::") for process in host.processes(name)]


def left_behind(cluster):
    busy = (process.info["cmdline"][0] for host in (cluster.head, cluster.node) for process in at_work(host))
    return [name for name in busy if not name.startswith(RAYS_OWN)]


def test_the_driver_is_killed_during_extraction(cluster, storm):
    storm.submit().held(cluster.probe, "encoded", 60)
    kill(cluster.head.processes("bin/chordae run"))
    assert "the driver was killed by SIGKILL" in storm.job.ended(137)
    assert cluster.runs("stormy", "job") == ["FAILED"]
    store = store_at(f"s3://{BUCKET}/shared/store")
    assert 58 <= len(store.keys()) <= 60
    assert store.verify() == []


def test_the_whole_job_is_killed_during_the_search(cluster, storm):
    storm.submit().held(cluster.probe, "trial", 2 + 3)  # after the grid's cells
    assert cluster.probe.repeated("encoded") <= 2  # those in flight
    kill(cluster.head.processes("bin/chordae"))
    storm.job.ended(137)
    assert cluster.runs("stormy", "job") == ["FAILED", "RUNNING"]


def test_the_next_job_marks_that_one_as_failed_and_repeats_one_trial(cluster, storm):
    storm.submit()
    storm.reach(epoch=2)
    assert cluster.runs("stormy", "job") == ["FAILED", "FAILED", "RUNNING"]
    assert len(cluster.probe.events("trial")) == 2 + 4 + 1


def test_a_worker_is_killed_in_mid_epoch(cluster, storm):
    kill(cluster.node.processes("ray::RayTrainWorker"))
    storm.job.until(lambda: "Resuming" in storm.job.log.read_text(), "the loss to be noticed")
    assert storm.reach(epoch=3) == 4  # two shares of the two steps that the epoch had begun


def test_s3_is_away(cluster, storm):
    cluster.s3.kill()
    cluster.probe.hold("step", 3 * STEPS_AN_EPOCH + 3)
    time.sleep(OUTAGE)
    assert cluster.probe.distinct("step") <= 3 * STEPS_AN_EPOCH  # the checkpoint waits for it
    cluster.s3.start()
    assert storm.reach(epoch=5) == 0


def test_a_node_is_lost(cluster, storm):
    cluster.node.pull_the_plug()
    output = storm.job.ended(1)
    assert "a node was lost: this needs 2 x 1 CPU, and the cluster has room for 1" in output
    cluster.add_node()
    storm.submit()
    assert storm.reach(epoch=6) == 4


def test_ctrl_c_stops_the_job_and_leaves_no_process(cluster, storm):
    assert left_behind(cluster)
    storm.job.press_ctrl_c()
    storm.job.ended(130)
    with suppress(AssertionError):  # the next line names them
        wait_for(lambda: not left_behind(cluster), "the job's processes to end", 120)
    assert left_behind(cluster) == []
    assert cluster.runs("stormy", "job")[-1] == "KILLED"
    storm.submit()
    assert storm.reach(epoch=7) == 4


def test_a_disk_is_full(cluster, storm):
    cluster.node.run("sh", "-c", "cat /dev/zero > tmp/filler", status=1)  # a tmpfs of 400 MB
    cluster.probe.hold()
    assert "No space left on device: 'node:" in storm.job.ended(1)
    cluster.node.run("rm", "tmp/filler")
    storm.submit()
    assert storm.reach(epoch=EPOCHS) == STEPS_AN_EPOCH


def test_mlflow_is_away(cluster, storm):
    assert cluster.versions("stormy") == []
    cluster.mlflow.kill()
    cluster.probe.hold()
    storm.job.until(lambda: "wrote the report" in storm.job.log.read_text(), "the last stage")
    time.sleep(OUTAGE)
    cluster.mlflow.start()
    storm.job.ended(0)


def test_the_model_is_that_of_the_undisturbed_run(cluster, storm, undisturbed):
    for name in (
        "model/weights.safetensors",
        "model/model.json",
        "predictions/predictions.csv",
        "tune/trials.json",
    ):
        ours, theirs = storm.workspace / "results/stormy" / name, undisturbed[0] / "results/calm" / name
        assert ours.read_bytes() == theirs.read_bytes(), name
    assert [version.status for version in cluster.versions("stormy")] == ["READY"]
    assert cluster.runs("stormy", "study") == ["FINISHED"]
    assert cluster.runs("stormy", "job") == ["FAILED", "FAILED", "FAILED", "KILLED", "FAILED", "FINISHED"]
    assert store_at(f"s3://{BUCKET}/shared/store").verify() == []
    assert not directory_at(f"s3://{BUCKET}/shared/checkpoints").listing()
