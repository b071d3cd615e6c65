"""The private Ray, and the server that its workers are forked from."""

import json
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="nothing else forks")
DRIVER = """
import functools, json, os, sys, psutil
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import ray
from chordae.cluster.capacity import cpus_for
from chordae.cluster.session import ray_session, reusing_ray

@ray.remote(max_calls=1)
def look():
    return "wave" in sys.modules, sys.modules["numpy.random"].random()

with reusing_ray(functools.partial(exec, "import wave, numpy.random; numpy.random.random()")), ray_session():
    found = {"cpus": [ray.cluster_resources()["CPU"], cpus_for(2)]}
    found["warm"], found["draws"] = zip(*(ray.get(look.remote()) for _ in range(2)))
    (server,) = (each for each in psutil.Process().children() if "fork_server" in each.cmdline()[-2])
    if sys.argv[1] == "server":
        server.kill()
        found["without"] = ray.get(ray.remote(lambda: "wave" in sys.modules).remote())
    actor = ray.remote(type("Idle", (), {})).remote()
    ray.get(actor.__ray_ready__.remote())
    found["processes"] = [each.pid for each in psutil.Process().children(recursive=True)]
    json.dump(found, open(sys.argv[2], "w"))
    if sys.argv[1] == "driver":
        os.kill(os.getpid(), 9)
"""


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("killed", ["server", pytest.param("driver", marks=pytest.mark.slow)])
def test_workers_are_warm_on_the_usable_cores_and_nothing_outlives_the_driver(tmp_path, killed):
    done = subprocess.run([sys.executable, "-c", DRIVER, killed, tmp_path / "found.json"])
    found = json.loads((tmp_path / "found.json").read_text())
    assert done.returncode == (-9 if killed == "driver" else 0)
    assert found["cpus"] == [1, 1]
    assert found["warm"] == [True, True]
    assert len(set(found["draws"])) == 2
    assert not found.get("without")
    deadline = time.monotonic() + 30
    while any(map(is_running, found["processes"])):
        assert time.monotonic() < deadline
        time.sleep(0.1)
