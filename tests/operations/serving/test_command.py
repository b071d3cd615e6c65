"""`chordae serve` as a process of its own."""

import os
import re
import shutil
import socket
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from chordae.core.errors import InputError
from chordae.model.saved import save_calibrators
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.operations.serving.running import serve
from chordae.operations.serving.service import Service
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tracking.importing import register_folder
from chordae.tracking.server import connect
from operations.serving.client import parts_of, running, upload


@pytest.mark.slow
@pytest.mark.long
def test_200_requests_8_at_a_time_succeed_in_flat_memory(registered):
    records = [parts_of(registered("ecg-shd") / f"e{number:02}.hea") for number in range(1, 21)]
    command = [Path(sysconfig.get_path("scripts"), "chordae"), "serve", "ecg-shd@champion", "--port", "0"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            server = psutil.Process(process.pid)

            def ask(number):
                answer = upload(url, records[number % 20], patient_id=f"load-{number}", age="50")
                assert answer.ok, answer.text
                return answer.json()["predictions"][0], server.memory_info().rss

            with ThreadPoolExecutor(8) as pool:
                rows, memory = zip(*pool.map(ask, range(200)), strict=True)
            listening = {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"}
        finally:
            process.terminate()
    assert (process.returncode, listening) == (0, {"127.0.0.1"})
    assert [row["patient_id"] for row in rows] == [f"load-{number}" for number in range(200)]
    assert [row["p_tall"] for row in rows] == pytest.approx([row["p_tall"] for row in rows[:20]] * 10)
    # A server that kept each upload, or each prepared array, would grow by 18 MB.
    print(f"Peak MB in each 50 requests: {[max(memory[at : at + 50]) // 10**6 for at in range(0, 200, 50)]}")
    assert max(memory[150:]) - max(memory[:50]) < 12e6
    logged = ScoringLog.here().names()
    assert logged["patient_id"].str.startswith("load-").sum() == 200


def test_the_server_follows_the_alias_and_outlives_its_loss(registered, workspace, tmp_path):
    record = parts_of(registered("ecg-shd") / "e01.hea")
    folder = shutil.copytree(workspace / "results" / "ecg-shd" / "model", tmp_path / "model")
    register_folder(folder, "moving", {"kind": "test"})
    save_calibrators(folder, {"tall": Calibrator(0, 1)}, synthetic=False)
    register_folder(folder, "moving", {"kind": "test"})
    with running(service := Service("moving@champion", None)) as url:

        def answer():
            service.refresh()
            result = upload(url, record, patient_id="1", age="50").json()
            (row,) = result["predictions"]
            return result["model"]["version"], row["p_tall"] == pytest.approx(row["raw_tall"])

        assert answer() == (1, False)
        connect().set_registered_model_alias("moving", "champion", "2")
        assert answer() == (2, True)
        connect().delete_registered_model_alias("moving", "champion")
        assert answer() == (2, True)


def test_a_port_in_use_or_an_empty_host_is_bad_input():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="already in use"):
        serve("any@champion", "127.0.0.1", taken.getsockname()[1], 1, 0, logged=False)
    with pytest.raises(InputError, match="--host is empty"):
        serve("any@champion", "", 0, 1, 0, logged=False)
