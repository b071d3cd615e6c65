"""The settings of chordae's own processes. A program that imports chordae keeps its own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

NO_TELEMETRY = {
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}
QUIET_LIBRARIES = NO_TELEMETRY | {"MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}
RELAYED = "CHORDAE_RELAYED"  # set where another program shows this one's output, as a notebook does

_owns_process = False
_folder: Path | None = None


def configure_process() -> None:
    """For a process that is chordae's alone. Libraries read these as they are imported, so call it first."""
    global _owns_process
    _owns_process = True
    os.environ.update(QUIET_LIBRARIES)


def owns_process() -> bool:
    """False in a notebook, or in any other program that imports chordae."""
    return _owns_process


def working_folder() -> Path:
    """Where the search for the workspace starts."""
    return _folder or Path.cwd()


@contextmanager
def working_in(folder: Path | None) -> Iterator[None]:
    """Chooses the workspace without `chdir`, which would move the caller's relative paths."""
    global _folder
    before, _folder = _folder, folder or _folder
    try:
        yield
    finally:
        _folder = before


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set within the block, and as they were after it."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def in_job() -> bool:
    return "CHORDAE_JOB_COMMIT" in os.environ
