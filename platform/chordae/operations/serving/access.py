"""Authentication. A client is whoever has the token or, where there is none, a program on this machine."""

import hmac
import ipaddress
import os
import re
from http import HTTPStatus
from pathlib import Path

from starlette.datastructures import Headers

from chordae.core.errors import InputError
from chordae.operations.serving.errors import HttpError

TOKEN_VARIABLE = "CHORDAE_SERVE_TOKEN"
SHORTEST_TOKEN = 16


def read_token(file: Path | None) -> bytes | None:
    """Never from the command line, which `ps` shows to every user."""
    if file is None and TOKEN_VARIABLE not in os.environ:
        return None
    stated = file.read_bytes() if file else os.fsencode(os.environ[TOKEN_VARIABLE])
    token = stated.removeprefix(b"\xef\xbb\xbf").strip()
    if len(token) < SHORTEST_TOKEN or not re.fullmatch(rb"[!-~]+", token):
        raise InputError(
            f"{file or TOKEN_VARIABLE}: a token is {SHORTEST_TOKEN} or more letters, digits or signs, with "
            "no space. `openssl rand -hex 32` makes one."
        )
    return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def access_error(headers: Headers, token: bytes | None) -> HttpError | None:
    if "origin" in headers:  # browsers add it to every POST, and any site could otherwise fill the log
        return HttpError(HTTPStatus.FORBIDDEN, "requests from web pages are not served.")
    if token:
        scheme, _, sent = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(sent.strip().encode("latin-1"), token):
            return None
        return HttpError(HTTPStatus.UNAUTHORIZED, "send the token, as `Authorization: Bearer TOKEN`.")
    # A web page can point its own name at 127.0.0.1, and then read the answers.
    if not is_loopback(re.sub(r":\d*$", "", headers.get("host", "localhost")).strip("[]")):
        cause = f"with no token, only requests to localhost are served. Start it with {TOKEN_VARIABLE} set."
        return HttpError(HTTPStatus.FORBIDDEN, cause)
    return None
