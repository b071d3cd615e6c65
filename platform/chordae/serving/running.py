"""Runs the server until it is told to stop."""

import ipaddress
import os
import signal
import socket
import sys
import threading
import time

import uvicorn

from chordae.console import complain, say
from chordae.errors import InputError
from chordae.monitoring.scoring_log import ScoringLog
from chordae.serving.app import make_app
from chordae.serving.service import Service

MOST_CONNECTIONS = 128
_TIMEOUT = 600  # seconds for a request, its wait included; MLflow's own minute is short for a whole echo


def serve(reference: str, host: str, port: int, most_bytes: int, refresh: float, *, logged: bool) -> None:
    os.environ.setdefault("MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT", str(_TIMEOUT))
    with _listening(host, port) as listener:
        # Uvicorn ends the open requests, then passes the signal on. An exit removes the downloaded models.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        service = Service(reference, ScoringLog.here() if logged else None)
        app = make_app(service, most_bytes)
        if refresh and service.loaded.pinned.name and "@" in reference:
            threading.Thread(target=_follow, args=(service, refresh), daemon=True).start()
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            complain("warning: there is no login and no TLS. Put a proxy that has both in front of this.")
        if logged and not service.log:
            complain("warning: this is no workspace, so there is no scoring log for `chordae drift`.")
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        say(f"Serving {service.loaded.pinned.title} at {url}/score. Stop it with Ctrl-C.")
        settings = uvicorn.Config(app, log_level="warning", limit_concurrency=MOST_CONNECTIONS, ws="none")
        uvicorn.Server(settings).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    if not host.strip():  # as an unset variable gives it; a socket would take it for every interface
        raise InputError("--host is empty. Give an address, such as 127.0.0.1.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}.") from None


def _follow(service: Service, seconds: float) -> None:
    while True:
        time.sleep(seconds)
        service.refresh()
