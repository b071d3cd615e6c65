"""MLflow's own server, opened at its view for trained models, and not at the one for language models."""

import json
from pathlib import Path
from typing import Any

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
    from mlflow.server import app as pages
    from mlflow.server.asgi import app

    index = Path(str(pages.static_folder), "index.html").read_text("utf-8")
    pages.view_functions["serve"] = lambda: index.replace("</head>", f"{_SCRIPT}</head>")
    return app
