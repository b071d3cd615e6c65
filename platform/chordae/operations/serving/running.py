"""Runs the server until it is told to stop."""

import signal
import socket
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import uvicorn
from starlette.types import ASGIApp

from chordae.core.console import complain, say
from chordae.core.errors import InputError
from chordae.model.lending import keeping_on_device
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.operations.serving.access import TOKEN_VARIABLE, is_loopback, read_token
from chordae.operations.serving.app import make_app
from chordae.operations.serving.header_timeout import HeaderTimeoutProtocol
from chordae.operations.serving.service import Service

MOST_CONNECTIONS = 128


def serve(
    reference: str,
    host: str,
    port: int,
    most_bytes: int,
    refresh: float,
    *,
    logged: bool,
    token_file: Path | None = None,
) -> None:
    token = read_token(token_file)
    # On a request's few rows, Python's strings are faster than Arrow's. An exported model uses them too.
    small_tables = pd.option_context("mode.string_storage", "python")
    with _listening(host, port, anywhere=bool(token)) as listener, small_tables, keeping_on_device():
        # Uvicorn ends the open requests, then passes the signal on. An exit removes the downloaded models.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        service = Service(reference, ScoringLog.here() if logged else None)
        app = make_app(service, most_bytes, token)
        if refresh and service.loaded.pinned.name and "@" in reference:
            threading.Thread(target=_follow, args=(service, refresh), daemon=True).start()
        address, port = listener.getsockname()[:2]
        if not is_loopback(address):
            complain("warning: the token and the files travel unencrypted. Put a proxy with TLS in front.")
        if logged and not service.log:
            complain("warning: this is no workspace, so there is no scoring log for `chordae drift`.")
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        say(f"Serving {service.loaded.pinned.title} at {url}/score. Stop it with Ctrl-C.")
        server_for(app).run([listener])


def server_for(app: ASGIApp) -> uvicorn.Server:
    settings = uvicorn.Config(
        app, http=HeaderTimeoutProtocol, ws="none", limit_concurrency=MOST_CONNECTIONS, log_level="warning"
    )
    return uvicorn.Server(settings)


def _listening(host: str, port: int, *, anywhere: bool) -> socket.socket:
    if not host.strip():  # as an unset variable gives it; a socket would take it for every interface
        raise InputError("--host is empty. Give an address, such as 127.0.0.1.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host, port, family)[0][-1]
        if not (anywhere or is_loopback(str(address[0]))):
            raise InputError(
                f"other machines could reach {host}, so it needs a token. Set {TOKEN_VARIABLE}, or give "
                "--token-file. `openssl rand -hex 32` makes one."
            )
        listener = socket.create_server(address, family=family)
        # Or an answer's body would wait 40 ms for the client to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}.") from None


def _follow(service: Service, seconds: float) -> None:
    while True:
        time.sleep(seconds)
        service.refresh()
