"""Each in a new process, since pytest's own has threads."""

import signal
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="nothing else forks")
START = """
import operator, os, signal, threading, time
from pathlib import Path
from chordae.core import forks
from chordae.core.environment import configure_process
configure_process()

def patient():
    try:
        os.write(1, f"{os.getpid()}\\n".encode())
        Path("started").touch()
        time.sleep(60)
    except KeyboardInterrupt:
        Path(f"kept-{os.getpid()}").touch()
        raise

def run(*calls):
    list(forks.run_in_forks([map(operator.call, [each]) for each in calls], 2))

def once_started(action):
    while not Path("started").exists():
        time.sleep(0.01)
    action()
"""


def started(folder, script):
    command = [sys.executable, "-c", START + textwrap.dedent(script)]
    return subprocess.Popen(command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_results_keep_their_order_and_nothing_forks_beside_a_thread(tmp_path):
    script = """
        forks.usable_cores = lambda: 3
        for _ in range(2):
            items, processes = zip(*forks.map_in_forks(lambda item: (item, os.getpid()), range(7)))
            print(*items, os.getpid() in processes)
            threading.Thread(target=time.sleep, args=[60], daemon=True).start()
    """
    assert started(tmp_path, script).communicate() == ("0 1 2 3 4 5 6 False\n0 1 2 3 4 5 6 True\n", "")


def test_nothing_forks_that_would_share_a_connection(tmp_path):
    script = """
        import socket
        with socket.create_server(("127.0.0.1", 0)):
            print(forks.can_fork())
        print(forks.can_fork())
    """
    assert started(tmp_path, script).communicate() == ("False\nTrue\n", "")


@pytest.mark.parametrize(
    ("fault", "message"),
    [("1 / 0", "ZeroDivisionError"), ("signal.raise_signal(9)", "processes was killed by SIGKILL")],
)
def test_a_failure_interrupts_the_others_and_starts_no_more(tmp_path, fault, message):
    process = started(tmp_path, f"run(patient, lambda: once_started(lambda: {fault}), patient)")
    (fork,), errors = map(str.splitlines, process.communicate())
    assert message in "".join(errors)
    assert (tmp_path / f"kept-{fork}").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_fork_outlives_its_parent(tmp_path, ending):
    script = "signal.signal(2, signal.default_int_handler); run(patient, patient)"
    process = started(tmp_path, script)
    for _ in range(2):
        process.stdout.readline()
    process.send_signal(ending)
    process.communicate(timeout=30)  # the forks hold the same pipes
    assert len(list(tmp_path.glob("kept-*"))) == 2 * (ending == signal.SIGINT)


def test_a_fork_leaves_no_temporary_folder(tmp_path):
    script = """
    import tempfile
    tempfile.tempdir, kept = os.getcwd(), []
    run(lambda: kept.append(tempfile.TemporaryDirectory()))
    """
    with started(tmp_path, script) as process:
        assert process.wait(60) == 0
    assert not list(tmp_path.iterdir())
