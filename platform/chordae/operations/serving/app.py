"""The routes of MLflow's scoring server, for files' content in place of their paths, and one for a form."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from chordae.core.console import complain
from chordae.operations.serving.errors import HttpError, bad_request, cannot_store
from chordae.operations.serving.invocations import uploads_in
from chordae.operations.serving.middleware import MEBIBYTE, BodyLimits, RequestGuard
from chordae.operations.serving.service import Service
from chordae.operations.serving.uploads import MOST_FILES, Upload

MOST_JSON_BYTES = 32 * MEBIBYTE  # such a body is held in memory, several times over
_MOST_FIELDS, _FIELD_BYTES = 16 * MOST_FILES, 1024
_TIMEOUT = 600  # seconds for a request, its wait included; MLflow's own minute is short for a whole echo
_HEALTH = ("/health", "/ping")  # they tell nothing, and a supervisor has no token


def make_app(service: Service, most_bytes: int, token: bytes | None = None) -> ASGIApp:
    timeout = float(os.environ.get("MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT", _TIMEOUT))
    body_limits = {
        "/score": BodyLimits("multipart/form-data", most_bytes),
        "/invocations": BodyLimits("application/json", min(most_bytes, MOST_JSON_BYTES), _MOST_FIELDS),
    }

    async def scored(uploads: Sequence[Upload], *, batch: bool) -> dict[str, Any]:
        try:
            return await asyncio.wait_for(service.score(uploads, batch=batch), timeout)
        except TimeoutError:
            raise HttpError(HTTPStatus.GATEWAY_TIMEOUT, f"there was no result in {timeout:g} s.") from None

    async def health(_: Request) -> Response:
        if service.busy_for() > timeout:
            raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "the scorer is stuck: restart it.")
        return Response("\n")

    async def model(_: Request) -> Response:
        limits = {"files": MOST_FILES, "bytes": {path: each.most_bytes for path, each in body_limits.items()}}
        loaded = service.loaded
        return JSONResponse({"model": loaded.describe(), "fields": loaded.fields, "limits": limits})

    async def score(request: Request) -> Response:
        try:
            async with request.form(
                max_files=MOST_FILES, max_fields=_MOST_FIELDS, max_part_size=_FIELD_BYTES
            ) as form:
                return JSONResponse(await scored(_from_form(form), batch=False))
        except HTTPException as error:
            raise bad_request(error.detail) from None

    async def invocations(request: Request) -> Response:
        try:
            result = await scored(await asyncio.to_thread(uploads_in, await request.body()), batch=True)
        except HttpError as error:  # MLflow's clients know no 422
            raise bad_request(str(error)) if error.status < 500 else error from None
        rows = result.pop("predictions")
        return JSONResponse({"predictions": [row | result for row in rows]})

    routes = [
        *(Route(path, health) for path in _HEALTH),
        Route("/version", lambda _: Response(version("mlflow"))),
        Route("/model", model),
        Route("/score", score, methods=["POST"]),
        Route("/invocations", invocations, methods=["POST"]),
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys((HttpError, OSError), _error_response))
    return RequestGuard(app, body_limits, token, _HEALTH)


async def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HttpError):
        return error.response()
    assert isinstance(error, OSError)
    with suppress(OSError):  # its own output may go to the same disk
        complain(f"error: {error}")
    return cannot_store(error).response()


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
        Upload(
            part.filename or "",
            part.file,
            {name: given[place % len(given)] for name, given in fields.items()},
        )
        for place, part in enumerate(files)
    ]
