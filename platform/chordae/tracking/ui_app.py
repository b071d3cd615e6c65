"""MLflow's own server, opened at its view for trained models, and not at the one for language models."""

import json
import os
from pathlib import Path
from typing import Any

from chordae.tracking.artifacts import ROUTE, artifacts_folder

# MLflow keeps these in each browser, so a reviewer's own later choice stands.
_FIRST_VISIT = {
    "mlflow.workflowType_v1": "machine_learning",
    "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,
    "_mlflow_model_registry_promo_modal_dismissed_v1": True,
}
_SCRIPT = (
    f"<script>for (const [key, value] of Object.entries({json.dumps(_FIRST_VISIT)})) "
    "localStorage[key] ??= JSON.stringify(value)</script>"
)


def create_app() -> Any:
    """For `mlflow server --app-name chordae`."""
    from flask import request
    from mlflow.server import app as pages
    from mlflow.server.asgi import app

    index = Path(str(pages.static_folder), "index.html").read_text("utf-8")
    index = index.replace("</head>", f"{_SCRIPT}</head>")
    pages.before_request(lambda: index if request.path == "/" else None)
    pages.add_url_rule(ROUTE, view_func=_where_artifacts_lie)
    return app


def _where_artifacts_lie() -> dict[str, str]:
    return {"folder": str(artifacts_folder(os.environ["MLFLOW_BACKEND_STORE_URI"]))}
