"""Keeps secrets out of a job's command and its log, both of which Ray stores and shows."""

import os
import re

from chordae.core.errors import InputError

_SECRET_NAME = re.compile("SECRET|TOKEN|PASSWORD|ACCESS_KEY|WEBHOOK")
_CREDENTIALS_IN_URL = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_SHORTEST = 8  # a shorter value is a switch, such as 1 or true


def refuse_credentials_in(url: str, option: str) -> None:
    if url.startswith("http") and _CREDENTIALS_IN_URL.search(url):
        raise InputError(f"{option} holds credentials, which logs would show. Give them in the environment.")


def without_secrets(text: str) -> str:
    secrets = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, "***")
    return _CREDENTIALS_IN_URL.sub("***", text)
