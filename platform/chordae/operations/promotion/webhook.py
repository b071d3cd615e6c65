"""Posts JSON to an address that the user gave. Such an address is often a secret, so it is never shown."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from chordae.core.console import complain
from chordae.core.errors import InputError

_SECONDS = 10
_RETRIES = Retry(
    2,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=["POST"],
    respect_retry_after_header=False,
)


def check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError("the webhook must be an http:// or https:// address.")


def post(url: str, document: Mapping[str, Any]) -> None:
    """A decision stands whether or not it could be told, so a failure is only a warning."""
    with requests.Session() as session:
        session.mount(f"{urlsplit(url).scheme}://", HTTPAdapter(max_retries=_RETRIES))
        try:
            status = session.post(url, json=document, timeout=_SECONDS, allow_redirects=False).status_code
            fault = None if 200 <= status < 300 else f"status {status}"
        except requests.RequestException as error:
            fault = type(error).__name__
    if fault:
        complain(f"warning: the webhook did not take the summary ({fault}).")
