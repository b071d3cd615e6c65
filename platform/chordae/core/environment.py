"""Environment variables for chordae's own processes. A program that imports chordae keeps its own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

NO_TELEMETRY = {
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def configure_process() -> None:
    """For a process that is chordae's alone. Libraries read these as they are imported, so call it first."""
    os.environ.update(NO_TELEMETRY, MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR="false")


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
