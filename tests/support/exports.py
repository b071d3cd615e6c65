"""Runs an exported model as its user would: in a new environment, made from its requirements alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MOST_BYTES = 500e6


def new_environment(export, folder):
    """Returns its Python, having checked that it is small, and has neither torch nor chordae."""
    uv = shutil.which("uv", path=f"{Path(sys.prefix).parent / '.tools' / 'bin'}:{os.environ['PATH']}")
    if not uv:
        pytest.skip("uv is not installed")
    python, quiet = folder / "bin" / "python", ["--quiet", "--no-config"]
    subprocess.run([uv, "venv", *quiet, "--no-project", "--python", sys.executable, folder], check=True)
    install = [uv, "pip", "install", *quiet, "--python", python, "-r", export / "requirements.txt"]
    subprocess.run(install, check=True)
    assert sum(file.lstat().st_size for file in folder.rglob("*")) < MOST_BYTES
    for name in ("torch", "chordae"):
        assert f"No module named '{name}'" in run_python(python, "-c", f"import {name}").stderr
    return python


def run_python(python, *arguments):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["RAY_ADDRESS"] = "unused"  # as in the shell of someone who trains on a cluster
    return subprocess.run([python, *map(str, arguments)], env=variables, capture_output=True, text=True)
