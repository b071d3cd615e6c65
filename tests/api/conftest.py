import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from chordae.core import environment
from chordae.core.environment import QUIET_LIBRARIES
from support.commands import users_environment


@pytest.fixture
def as_host(monkeypatch):
    """The tests' process counts as chordae's own, unless they ask to be a program that imports it."""
    monkeypatch.setattr(environment, "_owns_process", False)


@pytest.fixture(scope="session")
def hosts_environment():
    """It finds `support`. Telemetry stays off, since the host itself imports MLflow and Ray."""
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return users_environment(PYTHONPATH=os.pathsep.join(paths), **QUIET_LIBRARIES)


@pytest.fixture
def fresh_python(hosts_environment, tmp_path):
    def run(script, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=hosts_environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
