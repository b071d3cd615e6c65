"""The job itself, on the head node: pull, reproduce, push and publish."""

import os
import shutil
import signal
import subprocess
import sysconfig
from contextlib import chdir
from pathlib import Path

from filelock import FileLock, Timeout

from chordae.core.console import complain, noise_to, say
from chordae.core.errors import InputError
from chordae.core.params_file import check_name
from chordae.core.privacy import close_folder, narrow_umask
from chordae.core.shared_storage import shared
from chordae.core.workspace import Workspace
from chordae.operations.jobs import bundle, results
from chordae.operations.jobs.histories import histories_of
from chordae.operations.jobs.remote import Remote
from chordae.operations.jobs.secrets import without_secrets
from chordae.study.loading import load_study
from chordae.study.workspace.inventory import link_source
from chordae.tracking.git import git
from chordae.tracking.jobs import job_run
from chordae.tracking.server import server_uri
from chordae.training.resumption import delete_finished
from chordae_store.cache import node_folder

BUSY = 75
_KEPT = {".chordae", ".dvc", "data"}  # between jobs, to spare downloads


def run_job(sent: Path, study: str, source: str | None, *, retrain: bool) -> int:
    """Returns the exit status of `chordae run` or `chordae retrain`."""
    check_name(study)
    sent_job = bundle.describe(sent)
    if not (server_uri() and shared("store")):
        raise InputError("a job needs MLFLOW_TRACKING_URI and CHORDAE_STORAGE in the cluster's environment.")
    os.environ["CHORDAE_JOB_COMMIT"] = sent_job.commit
    narrow_umask(sent_job.withheld)
    # This process inherits Ctrl-C blocked from Ray, or ignored from a script that started Ray with `&`.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    workspace = Workspace(node_folder() / "jobs" / f"{study}-{sent_job.project[:12]}")
    workspace.root.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(workspace.root.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        complain(f"error: another job of {study} is running on this cluster.")
        return BUSY
    with lock:
        close_folder(workspace.root, sent_job.withheld)
        _unpack_workspace(sent, workspace)
        with chdir(workspace.root), noise_to(workspace.root.with_suffix(".log")):
            bundle.require_same_code(sent_job, load_study(workspace.params, study))
            with job_run(workspace, study, sent_job.commit) as outcome:
                outcome.status = _reproduce(Remote(workspace, study), sent_job.commit, source, retrain)
                return outcome.status


def _reproduce(remote: Remote, commit: str, source: str | None, retrain: bool) -> int:
    workspace, study = remote.workspace, remote.study
    say(f"{study} at commit {commit[:10]}, on {os.uname().nodename}")
    sent = results.start_from_published(remote)
    remote.pull(sources=True)
    before = _pointer(remote)
    if workspace.inventory(study).exists():
        if source is None:
            raise InputError(f"data/{study} is an inventory. Say where the cluster finds it, with --source.")
        link_source(workspace, study, source, accept_changes=retrain)
    status = _run_command(["retrain" if retrain else "run", study])
    if status == 1:
        _show_latest_log(workspace)
    pointer = after if (after := _pointer(remote)) != before else None
    ended = results.Results(commit, sent, status, remote.stages(), pointer, histories_of(workspace))
    results.publish(remote, ended)
    if status in results.COMPLETE:
        delete_finished(workspace.checkpoints, study)
    say(f"Published the finished stages of {study} in the DVC remote.")
    return status


def _unpack_workspace(sent: Path, workspace: Workspace) -> None:
    root = workspace.root
    stale = [path for path in root.iterdir() if path.name not in _KEPT]
    for path in (
        *stale,
        *root.glob("data/*.dvc"),
        *root.glob(".dvc/tmp/rwlock"),
        *root.glob(".chordae/logs"),
    ):
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    bundle.unpack(sent, root)
    # DVC and `chordae retrain` expect a repository. Results cite the sender's commit, and not this one.
    git(root, "init", "--quiet")
    for setting in (("user.name", "chordae"), ("user.email", "chordae@localhost")):
        git(root, "config", *setting)
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--no-gpg-sign", "--message", "Lay out the job")


def _run_command(arguments: list[str]) -> int:
    """In a process of its own, so that what it finished is published however it ends."""
    command = [str(Path(sysconfig.get_path("scripts"), "chordae")), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        # Ray sends its stop to every process of a job, and Kubernetes its SIGTERM to this one.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: child.send_signal(signal.SIGINT))
        for line in child.stdout or ():
            say(without_secrets(line.rstrip("\n")))
    if child.returncode < 0:
        complain(f"error: the driver was killed by {signal.Signals(-child.returncode).name}. Submit again.")
    return 128 - child.returncode if child.returncode < 0 else child.returncode


def _show_latest_log(workspace: Workspace) -> None:
    """The node, and the log with it, may be gone by the time that anyone looks."""
    if logs := sorted(workspace.state.glob("logs/*/*.log"), key=lambda log: log.stat().st_mtime):
        lines = logs[-1].read_text(errors="replace").splitlines()[-20:]
        say(without_secrets("\n".join(f"  | {line}" for line in lines)))


def _pointer(remote: Remote) -> str | None:
    path = remote.workspace.pointer(remote.study)
    return path.read_text() if path.exists() else None
