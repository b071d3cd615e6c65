"""Keys name an array by everything that went into it."""

import hashlib
import json
import re


def key_of(**parts: object) -> str:
    """The SHA-256 of `parts` as canonical JSON. What JSON cannot hold is an error, never a `repr`."""
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def is_key(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{64}", text) is not None
