"""A program that calls chordae keeps its settings, yet privacy holds and nothing calls out."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import chordae
from chordae.api.decorators import in_this_process
from chordae.core import environment
from chordae.core.environment import NO_TELEMETRY
from chordae.core.privacy import umask
from support import child_calls

STORED = Path(__file__).parents[1] / "released" / "0.1.0"
MODEL, RECORDINGS = STORED / "models" / "lung-mil", STORED / "recordings" / "lung-mil"
PREDICTIONS = Path(__file__).parents[1] / "evaluation" / "reference" / "model_a.csv"

pytestmark = pytest.mark.usefixtures("as_host")


@pytest.mark.parametrize("prepare", ["pass", "host.customise()"], ids=["bare", "customised"])
@pytest.mark.slow
def test_a_fresh_interpreter_keeps_its_settings(prepare, fresh_python, tmp_path):
    (video,) = shutil.copytree(RECORDINGS, tmp_path / "own").glob("*/*.avi")
    video.chmod(0o600)
    script = f"""
        import contextlib, sys
        from support import host
        {prepare}
        before = host.snapshot()
        import chordae
        model, predictions, video = sys.argv[1:]
        chordae.evaluate(predictions, bootstrap=20).metrics
        chordae.inspect(video, png="frames.png")
        chordae.load(model).predict("own", out="scores.csv")
        with contextlib.suppress(chordae.InputError):
            chordae.run()
        open("later.txt", "w").close()
        assert not (changed := host.changed_since(before)), changed
    """
    fresh_python(script, MODEL, PREDICTIONS, video)
    modes = {path.name: path.stat().st_mode & stat.S_IROTH for path in tmp_path.iterdir() if path.is_file()}
    assert modes == {"frames.png": 0, "scores.csv": 0, "later.txt": stat.S_IROTH}


def test_telemetry_is_off_during_a_call_and_in_a_child(monkeypatch, child):
    for name in NO_TELEMETRY:
        monkeypatch.delenv(name)
    for variables in (in_this_process(lambda: dict(os.environ))(), child.environment()):
        assert NO_TELEMETRY.items() <= variables.items()
    assert not NO_TELEMETRY.keys() & os.environ.keys()


def test_a_workspace_from_a_dataframe_is_its_owners_alone_and_has_the_same_manifest(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (video,) = shutil.copytree(RECORDINGS, Path("own")).glob("*/*.avi")
    paths = [shutil.copy(video, f"own/{name}.avi") for name in "ab"]
    frame = pd.DataFrame({"patient_id": ["007", "7"], "path": paths, "tb": [0, 1], "age": [0.1 + 0.2, 40]})
    study = chordae.init("study", pipeline="lung-mil", data=frame, label="tb")
    assert "Labels: tb" in capsys.readouterr().out
    assert study == chordae.open(tmp_path / "study" / "data")
    copy = pd.read_csv("study/data/lung-mil/manifest.csv", dtype={"patient_id": "str"})
    pd.testing.assert_frame_equal(copy, frame, check_exact=True)
    assert not study.workspace.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    with pytest.raises(chordae.InputError, match=r"has no study 'lungs'. Name one of: lung-mil"):
        chordae.open("study", "lungs")
    with pytest.raises(chordae.InputError, match="is not a folder"):
        chordae.store_list(workspace="study/misspelt")


def test_transport_is_as_closed_as_its_table_of_predictions(monkeypatch):
    """The recordings are open to all, so only that table can close the report."""

    def transport(model, request, given, out):
        raise chordae.InputError(f"umask {umask():o}")

    monkeypatch.setattr(environment, "_owns_process", True)
    monkeypatch.setattr("chordae.operations.transport.running.transport", transport)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        data, source = shutil.copytree(RECORDINGS, Path(name, "data")), shutil.copy(PREDICTIONS, name)
        for mode, mask in ((0o644, 22), (0o600, 77)):
            Path(source).chmod(mode)
            with pytest.raises(chordae.InputError, match=f"umask {mask}"):
                chordae.transport(MODEL, data=data, source=source, out=Path(name, "out"))


@pytest.fixture
def child(monkeypatch, hosts_environment):
    monkeypatch.setenv("PYTHONPATH", hosts_environment["PYTHONPATH"])
    return child_calls


def test_a_childs_output_reaches_the_hosts_streams(child, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter does
    assert child.talk("é" * 100_000) == "done"
    assert tuple(capsys.readouterr()) == ("é" * 100_000 + "\n", "a warning\n")


def test_a_child_that_crashes_or_is_killed_says_so(child):
    with pytest.raises(RuntimeError, match=r"(?s)Traceback.*ZeroDivisionError"):
        child.crash()
    with pytest.raises(chordae.ClusterError, match="killed by SIGKILL"):
        child.die()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_interrupt_lets_the_child_clean_up(child, tmp_path, capsys):
    def interrupt():
        until((tmp_path / "pid").exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        child.wait(tmp_path)
    signal.signal(signal.SIGINT, before)
    assert (tmp_path / "cleaned").exists()
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_child_ends_when_its_host_is_killed(hosts_environment, tmp_path):
    script = "import sys; from support import child_calls; child_calls.wait(sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], env=hosts_environment) as host:
        until((tmp_path / "pid").exists)
        host.kill()
    until((tmp_path / "cleaned").exists)
