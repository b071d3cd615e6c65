"""A user's name for a label, variant, column or level, as a part of a tracked metric's name."""

import hashlib
import re

_LONGEST = 40  # three of these fit in MLflow's 250 characters, with their digests
_DIGEST_MARK = "--"
_BAND = re.compile(r"under_[-\d.]+|[-\d.]+_to_under_[-\d.]+|[-\d.]+_or_more")
# Before a metric or a bound, these would read as another's name: `macro` and `auroc`, say.
_AMBIGUOUS = re.compile(r"(^|_)(macro|specificity_at_[\d.]+)$|_(lower|upper)$")


def safe_name(name: str) -> str:
    """It depends on this name alone. Of all that simplify alike, only one goes without a digest."""
    simple = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII).strip("_.")[:_LONGEST]
    owner = simple.replace("_", " ") if _BAND.fullmatch(simple) else simple
    if simple and name == owner and _DIGEST_MARK not in simple and not _AMBIGUOUS.search(simple):
        return simple
    return f"{simple or 'unnamed'}{_DIGEST_MARK}{hashlib.sha256(name.encode()).hexdigest()[:10]}"
