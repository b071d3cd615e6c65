"""What is refused before it is parsed: too large a body, and what a web page could send to loopback."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chordae.serving.refusal import RefusalError

MEBIBYTE = 2**20
BODIES_AT_ONCE = 8  # the rest wait, unread
_LINGER = 5  # seconds


@dataclass(frozen=True)
class Intake:
    content_type: str
    most_bytes: int

    def too_large(self) -> RefusalError:
        message = f"the upload is too large: the limit is {self.most_bytes / MEBIBYTE:g} MiB."
        return RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)


class Guard:
    def __init__(self, app: ASGIApp, intakes: Mapping[str, Intake]) -> None:
        self.app, self.intakes = app, intakes
        self._turns = asyncio.Semaphore(BODIES_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        intake = self.intakes.get(scope["path"]) if scope.get("method") == "POST" else None
        if intake is None:
            await self.app(scope, receive, send)
        elif refusal := _by_headers(Headers(scope=scope), intake):
            await _refuse(refusal, receive, send)
        else:
            async with self._turns:
                await self._within_limit(intake, scope, receive, send)

    async def _within_limit(self, intake: Intake, scope: Scope, receive: Receive, send: Send) -> None:
        """A chunked body states no length. Past the limit, the application is told that the client left."""
        size = 0

        async def counted() -> Message:
            nonlocal size
            if size <= intake.most_bytes:
                message = await receive()
                size += len(message.get("body", b""))
            return message if size <= intake.most_bytes else {"type": "http.disconnect"}

        async def unless_refused(message: Message) -> None:
            if size <= intake.most_bytes:
                await send(message)

        with suppress(ClientDisconnect):
            await self.app(scope, counted, unless_refused)
        if size > intake.most_bytes:
            await _refuse(intake.too_large(), receive, send)


def _by_headers(headers: Headers, intake: Intake) -> RefusalError | None:
    if "origin" in headers:  # browsers add it to every POST, and any site could otherwise fill the log
        return RefusalError(HTTPStatus.FORBIDDEN, "requests from web pages are not served.")
    if int(headers.get("content-length", 0)) > intake.most_bytes:
        return intake.too_large()
    if headers.get("content-type", "").partition(";")[0].strip() != intake.content_type:
        return RefusalError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"send the files as {intake.content_type}.")
    return None


async def _refuse(refusal: RefusalError, receive: Receive, send: Send) -> None:
    """The answer goes at once. Many clients read it only once they have sent all, so the rest is let by."""
    response = refusal.response()
    await send({"type": "http.response.start", "status": refusal.status, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
