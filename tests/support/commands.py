"""The installed commands, run as a user runs them."""

import os
import re
import subprocess
import sysconfig

from chordae.study.workspace.presets import commented_yaml


def call(folder, *command, status=0, **environment):
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=users_environment(**environment),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return checked(done.stdout, done.returncode, status)


def users_environment(**changes):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    return inherited | {"PATH": path} | changes


def checked(output, status, expected):
    assert status == expected, output
    assert "Traceback" not in output
    return output


def stages_run(output):
    return re.findall(r"^[\w-]+ (\w+) +\d+ s  ", output, re.MULTILINE)


def set_params(workspace, **sections):
    params = commented_yaml().load(workspace / "params.yaml")
    (study,) = params.values()
    for name, values in sections.items():
        study[name].update(values)
    commented_yaml().dump(params, workspace / "params.yaml")
