"""MLflow's scoring server, with a model that takes files' content in place of their paths."""

import asyncio
import base64
import io
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import pandas as pd
from fastapi import Request
from fastapi.responses import JSONResponse, Response
from mlflow.environment_variables import MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.protos.databricks_pb2 import BAD_REQUEST, TEMPORARILY_UNAVAILABLE
from mlflow.pyfunc import scoring_server
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from chordae.serving.guard import MEBIBYTE, Guard, Intake
from chordae.serving.refusal import RefusalError, bad_request
from chordae.serving.service import Service
from chordae.serving.uploads import MOST_FILES, Upload

MOST_JSON_BYTES = 32 * MEBIBYTE  # MLflow holds such a body in memory, several times over
_MOST_FIELDS, _FIELD_BYTES = 16 * MOST_FILES, 1024


def make_app(service: Service, most_bytes: int) -> ASGIApp:
    app = scoring_server.init(_AsPyfunc(service))  # type: ignore[arg-type]
    # FastAPI's documentation loads its scripts from an outside host, and MLflow is always healthy.
    replaced = (app.docs_url, app.redoc_url, "/health", "/ping")
    app.router.routes[:] = [route for route in app.router.routes if route.path not in replaced]
    intakes = {
        "/score": Intake("multipart/form-data", most_bytes),
        "/invocations": Intake("application/json", min(most_bytes, MOST_JSON_BYTES), _MOST_FIELDS),
    }

    @app.get("/ping")
    @app.get("/health")
    async def health() -> Response:
        if service.busy_for() <= MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT.get():
            return Response("\n")
        return RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, "the scorer is stuck: restart it.").response()

    @app.get("/model")
    async def model() -> JSONResponse:
        limits = {"files": MOST_FILES, "bytes": {path: own.most_bytes for path, own in intakes.items()}}
        loaded = service.loaded
        return JSONResponse({"model": loaded.describe(), "fields": loaded.fields, "limits": limits})

    @app.post("/score")
    async def score(request: Request) -> JSONResponse:
        try:
            async with request.form(
                max_files=MOST_FILES, max_fields=_MOST_FIELDS, max_part_size=_FIELD_BYTES
            ) as form:
                return JSONResponse(await asyncio.wrap_future(service.submit(_from_form(form))))
        except HTTPException as error:
            return bad_request(error.detail).response()
        except RefusalError as refusal:
            return refusal.response()

    return Guard(app, intakes)


def _from_form(form: FormData) -> list[Upload]:
    """A field that is given once is for every file. Otherwise there is one for each, in the files' order."""
    files = [part for _, part in form.multi_items() if not isinstance(part, str)]
    fields: dict[str, list[str]] = {}
    for name, part in form.multi_items():
        if isinstance(part, str):
            fields.setdefault(name, []).append(part)
    for name, values in fields.items():
        if len(values) not in (1, len(files)):
            raise bad_request(f"give {name[:80]!r} once, or once for each of the {len(files)} files.")
    return [
        Upload(part.filename or "", part.file, {name: own[place % len(own)] for name, own in fields.items()})
        for place, part in enumerate(files)
    ]


@dataclass(frozen=True)
class _AsPyfunc:
    """For `/invocations`: one row a file, with its `name`, its `content` in base64, and any fields."""

    service: Service
    metadata: Model = field(default_factory=Model)

    def predict(self, data: object, params: object = None) -> list[dict[str, Any]]:
        try:
            job = self.service.submit(_from_rows(data))
            result = job.result(MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT.get())
        except TimeoutError:
            job.cancel()  # its client has had a 504
            raise
        except RefusalError as refusal:
            code = BAD_REQUEST if refusal.status < 500 else TEMPORARILY_UNAVAILABLE
            raise MlflowException(str(refusal), code) from None
        return [row | {"model": result["model"], "notes": result["notes"]} for row in result["predictions"]]


def _from_rows(data: object) -> list[Upload]:
    if not isinstance(data, pd.DataFrame) or not data.columns.is_unique or {"name", "content"} - set(data):
        raise bad_request(
            "send dataframe_records, each with a file's `name` and its `content` in base64. No path is "
            "opened."
        )
    uploads = []
    for row in data.astype(object).where(data.notna(), "").to_dict("records"):
        if not all(isinstance(row.get(key, ""), str) for key in ("name", "content", "patient_id", "exam_id")):
            raise bad_request("name, content, patient_id and exam_id must be strings.")
        name, encoded = row.pop("name"), row.pop("content")
        try:
            content = base64.b64decode("".join(encoded.split()), validate=True)
        except ValueError:
            raise bad_request(f"the content of {name[:80]!r} is not base64.") from None
        uploads.append(Upload(name, io.BytesIO(content), {str(key): str(own) for key, own in row.items()}))
    return uploads
