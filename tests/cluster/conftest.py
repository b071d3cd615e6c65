"""One cluster for all these tests: two Ray nodes that share no disk, S3, and MLflow on PostgreSQL."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from chordae_pipelines.lung_mil.synthetic import synthesise
from cluster import servers
from cluster.hosts import ADDRESSES, Host, make_network
from cluster.probed import Probe
from cluster.studies import Cluster, make_study, submit


@pytest.fixture(scope="session")
def folder():
    """Short, since it leads to Unix sockets. Only `common` is visible to every host."""
    if reason := os.environ.get("CHORDAE_TEST_UNSEALED", "run these with `make test-cluster`"):
        pytest.skip(reason)
    folder = Path(tempfile.mkdtemp(prefix="c", dir="/tmp"))
    for name in ("common", "d"):
        (folder / name).mkdir()
    make_network(folder)
    yield folder
    if not os.environ.get("CHORDAE_TEST_KEEP"):
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def s3(folder):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(servers.s3_settings(), HF_HUB_OFFLINE="1", HF_HUB_CACHE=HF_HUB_CACHE)
    os.environ["CHORDAE_CACHE"] = str(folder / "d" / "cache")
    return servers.start_s3(folder / "d")


@pytest.fixture(scope="session")
def cluster(folder, s3):
    mlflow, common = servers.start_mlflow(folder / "d"), folder / "common"
    _install_pipeline(common)
    os.environ.update(
        PYTHONPATH=os.pathsep.join(filter(None, [str(common), os.environ.get("PYTHONPATH")])),
        MLFLOW_TRACKING_URI=f"http://{servers.HERE}:5000",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
    )
    settings = os.environ | {
        "CHORDAE_STORAGE": f"s3://{servers.BUCKET}/shared",
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
        "RAY_worker_niceness": "0",
        "RAY_agent_register_timeout_ms": "300000",
        "RAY_raylet_start_wait_time_s": "300",
    }
    head, node = (Host(name, folder / "d", settings) for name in ("head", "node"))
    made = Cluster(head, node, s3, mlflow, Probe(common / "probed"), common, folder / "d")
    head.boot()
    head.start_ray("--head", f"--dashboard-host={ADDRESSES['head']}")
    made.add_node()
    mlflow.ready()
    return made


@pytest.fixture(scope="session")
def recordings(folder):
    synthesise(folder / "d" / "recordings", patients=30)
    return folder / "d" / "recordings"


@pytest.fixture(scope="session")
def undisturbed(cluster, recordings):
    """A study whose source lies on S3, submitted once."""
    workspace = make_study(cluster, "calm", cluster.upload(recordings, "source"))
    cluster.probe.reset()
    cluster.probe.hold("encoded", 1)  # or the node that starts first could do it all
    job = submit(workspace)
    job.until(lambda: len(cluster.probe.hosts("encoded")) == 2, "both nodes")
    cluster.probe.hold()
    output = job.ended(0)
    return (
        workspace,
        output,
        {kind: cluster.probe.events(kind) for kind in ("encoded", "trial", "step", "scored")},
    )


def _install_pipeline(common):
    for name in ("probed.py", "probed_parts.py"):
        shutil.copy(Path(__file__).with_name(name), common)
    (common / "probed").mkdir()
    (common / "probed-1.dist-info").mkdir()
    (common / "probed-1.dist-info" / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: probed\nVersion: 1\n"
    )
    (common / "probed-1.dist-info" / "entry_points.txt").write_text(
        "[chordae.pipelines]\ncalm = probed:pipeline\nstormy = probed:pipeline\n"
    )
