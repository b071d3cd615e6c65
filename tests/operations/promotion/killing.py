"""Runs a chordae command over and over, and kills each run at a step that no earlier run died at.

    python killing.py PATTERN ARGUMENT...

A step is a write to MLflow, the end of a stage or a write of DVC's, and is named `caller:callee`. Only steps
that match PATTERN count. Prints a line of JSON for each run. The runs are forks, to import only once.
"""

import json
import os
import re
import signal
import sqlite3
import sys
from contextlib import closing
from functools import wraps
from pathlib import Path

from dvc.utils.serialize import _common
from mlflow import MlflowClient

from chordae.cli import app
from chordae.operations.promotion import (
    versioning,
)
from chordae.study import dvc_repro
from chordae.study.stages import (
    split,  # noqa: F401
)
from chordae.tracking.history.document import History

DIED_AT = Path(".chordae/died-at.txt").resolve()


def fatal_after(owner, name, pattern, label=None):
    original = getattr(owner, name)

    @wraps(original)
    def step(*arguments, **options):
        result = original(*arguments, **options)
        step = f"{label(arguments) if label else sys._getframe(1).f_code.co_name}:{name}"
        if re.search(pattern, step) and step not in DIED_AT.read_text().split():
            with DIED_AT.open("a") as file:
                print(step, file=file)
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(owner, name, step)


def caller_of_journal(_):
    frame = sys._getframe(2)
    while frame.f_code.co_filename.endswith("journal.py"):
        frame = frame.f_back
    return frame.f_code.co_name


def champions():
    if not Path(".chordae/mlflow/mlflow.db").exists():
        return []
    with closing(sqlite3.connect(".chordae/mlflow/mlflow.db")) as database:
        found = database.execute("SELECT version FROM registered_model_aliases WHERE alias = 'champion'")
        return [version for (version,) in found]


def main(pattern, *arguments):
    DIED_AT.parent.mkdir(exist_ok=True)
    DIED_AT.write_text("")
    for name in dir(MlflowClient):
        if name.startswith(("create_", "set_", "log_", "update_", "delete_")):
            fatal_after(MlflowClient, name, pattern, caller_of_journal)
    fatal_after(dvc_repro, "run_stage", pattern, lambda arguments: arguments[1])
    fatal_after(_common, "_dump_data", pattern)
    fatal_after(versioning, "commit_files", pattern)
    fatal_after(History, "save", pattern)
    status = -signal.SIGKILL
    while status == -signal.SIGKILL:
        if not (child := os.fork()):
            sys.argv[1:] = arguments
            app.main()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        step = DIED_AT.read_text().split()[-1] if status == -signal.SIGKILL else None
        print(json.dumps({"killed_at": step, "exit": status, "champions": champions()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
