"""MLflow's interface, on loopback."""

import os
import socket
import sys
from urllib.parse import urlsplit

from chordae.core.console import complain, noise_to, say
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.tracking import artifacts
from chordae.tracking.history.restoring import restore_history
from chordae.tracking.server import connect, server_uri

_HOST = "127.0.0.1"


def serve_ui(port: int) -> None:
    """Becomes the server, so that a signal to this process reaches it."""
    if server_uri() and (address := urlsplit(server_uri())).scheme in ("http", "https"):
        say(
            "MLflow is already served at "
            f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        )
        return
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None
    workspace = Workspace.find()
    with noise_to(workspace.log("ui")):
        client = connect(workspace)
        try:
            restore_history(client, workspace, to_read=True)
        except InputError as error:  # a look at MLflow helps to settle it
            complain(f"warning: {error}")
        settings = {
            "MLFLOW_BACKEND_STORE_URI": client.tracking_uri,
            "MLFLOW_DEFAULT_ARTIFACT_ROOT": artifacts.ROOT,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # workers for language-model jobs
            "MLFLOW_ENABLE_AI_GATEWAY": "false",
        }
        say(f"MLflow will be at http://{_HOST}:{port} in a few seconds. Stop it with Ctrl-C.")
        options = ["--host", _HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
        options += ["--app-name", "chordae"]  # ui_app.py
        os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], os.environ | settings)
