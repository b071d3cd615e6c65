"""The `chordae` command in a new process that has the large libraries imported already.

Those imports are most of a small command's time. The `finished` study and `dvc exp run` still start cold.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from support.commands import checked, users_environment

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        "dvc.repo",
        "great_expectations",
        "matplotlib.figure",
        "mlflow.pyfunc",
        "scipy.stats",
        "sklearn.linear_model",
        "timm",
    ]
)


def chordae(folder, *arguments, status=0, **environment):
    with tempfile.NamedTemporaryFile() as output:
        given = folder, list(map(str, arguments)), users_environment(**environment), output.name
        (process := _SERVER.Process(target=_main, args=given)).start()
        process.join()
        return checked(Path(output.name).read_text(), process.exitcode, status)


def _main(folder, arguments, environment, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with Path(output).open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = ["chordae", *arguments]
    from chordae.cli.app import main

    main()
