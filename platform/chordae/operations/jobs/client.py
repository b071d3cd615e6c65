"""Submits, follows and stops jobs, through the Ray Jobs API."""

import os
import shlex
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobStatus, JobSubmissionClient

from chordae.core import device
from chordae.core.console import say
from chordae.core.errors import ClusterError, InputError
from chordae.core.workspace import Workspace
from chordae.operations.jobs.bundle import pack
from chordae.operations.jobs.remote import Remote
from chordae.operations.jobs.secrets import refuse_credentials_in
from chordae.study.params import Study
from chordae.tracking.dvc import dvc_repo
from chordae.tracking.git import has_uncommitted_changes

# A stop is then the same as Ctrl-C, with time to publish the stages that are finished.
_GENTLE_STOP = {"RAY_JOB_STOP_SIGNAL": "SIGINT", "RAY_JOB_STOP_WAIT_TIME_S": "120"}
_FOLLOW_TIMEOUT = 120  # seconds without an answer, after which following ends and the job goes on


class Jobs:
    def __init__(self, address: str) -> None:
        refuse_credentials_in(address, "--address")
        if not address.startswith(("http://", "https://")):
            raise InputError("--address is the URL of Ray's dashboard, such as http://127.0.0.1:8265.")
        os.environ["RAY_API_SERVER_ADDRESS"] = self.address = address  # or RAY_ADDRESS would override it
        with self._clear_errors():
            self._ray = JobSubmissionClient(address)

    def submit(self, workspace: Workspace, study: Study, source: str | None, *, retrain: bool) -> str:
        environment = job_environment()
        _require_committed(workspace, study.name)
        Remote(workspace, study.name).push()
        options = [*(["--retrain"] if retrain else []), *([f"--source={source}"] if source else [])]
        with tempfile.TemporaryDirectory() as folder, self._clear_errors():
            bundle = pack(workspace, study, Path(folder))
            return self._ray.submit_job(
                entrypoint=shlex.join(["exec", "chordae", "job", "run", study.name, *options]),
                submission_id=f"{study.name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}",
                runtime_env={"working_dir": folder, "env_vars": environment},
                metadata={"study": study.name, "commit": bundle.commit},
            )

    def follow(self, job: str) -> int:
        """Print the log until the job ends, and return its exit status."""
        shown, answered, details = 0, time.monotonic(), None
        while True:
            try:
                with self._clear_errors():
                    details = self._ray.get_job_info(job)
                    log = "" if details.status == JobStatus.PENDING else self._ray.get_job_logs(job)
            except InputError as error:
                if details is None:
                    raise
                raise ClusterError(f"Ray lost the job: {error} Submit again, which resumes.") from None
            except ClusterError:
                if time.monotonic() - answered > _FOLLOW_TIMEOUT:
                    raise
            else:
                # Before the first of its own lines come Ray's, on setting it up.
                lines = log.partition("Running entrypoint for job")[2].split("\n")[1:-1]
                for line in lines[shown:]:
                    say(line)
                shown, answered = max(shown, len(lines)), time.monotonic()
                if details.status.is_terminal():
                    return _exit_status(details)
            time.sleep(1)

    def stop(self, job: str) -> None:
        """Returns once it has ended."""
        with self._clear_errors():
            self._ray.stop_job(job)
            while not self._ray.get_job_status(job).is_terminal():
                time.sleep(0.5)

    def statuses(self, job: str | None) -> list[str]:
        with self._clear_errors():
            listed = [self._ray.get_job_info(job)] if job else self._ray.list_jobs()
        ours = (each for each in listed if "chordae job run" in each.entrypoint)
        return [
            f"{each.submission_id}  {each.status.lower()}"
            + (f" with status {each.driver_exit_code}" if each.driver_exit_code else "")
            for each in sorted(ours, key=lambda each: each.start_time or 0)
        ]

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise InputError(f"{self.address} needs the cluster's token, in RAY_AUTH_TOKEN.") from None
        except (ConnectionError, requests.RequestException):
            raise ClusterError(f"no Ray dashboard answers at {self.address}.") from None
        except RuntimeError as error:
            kind = InputError if "status code 404" in str(error) else ClusterError
            raise kind(f"{self.address}: {str(error).strip().splitlines()[-1]}") from None


def job_environment() -> dict[str, str]:
    """A device that the sender names takes the place of the cluster's own setting."""
    named = {device.SETTING: device.device_setting()} if os.environ.get(device.SETTING) else {}
    return _GENTLE_STOP | named


def _exit_status(details: JobDetails) -> int:
    if details.status == JobStatus.STOPPED:
        return 130
    if details.driver_exit_code is None:
        raise ClusterError(f"Ray lost the job: {details.message} Submit again, which resumes.")
    return details.driver_exit_code if details.driver_exit_code >= 0 else 128 - details.driver_exit_code


def _require_committed(workspace: Workspace, study: str) -> None:
    if has_uncommitted_changes(workspace):
        raise InputError("a job runs a commit, and `git status` shows changes. Commit them.")
    # A clone that never pulled has no data, and needs none.
    if workspace.pointer(study).exists() and workspace.data(study).exists():
        with dvc_repo(workspace) as repo:
            if repo.status([str(workspace.pointer(study))]):
                raise InputError(f"data/{study} has changed. Run `dvc add data/{study}`, and commit.")
