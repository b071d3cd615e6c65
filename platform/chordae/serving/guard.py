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
SILENCE = 30  # seconds, after which a stalled upload loses its turn
_LINGER = 5  # seconds
_GONE = {"type": "http.disconnect"}


@dataclass(frozen=True)
class Intake:
    content_type: str
    most_bytes: int
    # MLflow makes a table of any JSON, whose size can be the square of the number of its values.
    most_values: int | None = None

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
        body = _Body(receive, intake)

        async def unless_refused(message: Message) -> None:
            if not body.refusal:
                await send(message)

        with suppress(ClientDisconnect):
            await self.app(scope, body.receive, unless_refused)
        if body.refusal:
            await _refuse(body.refusal, receive, send)


@dataclass
class _Body:
    """A chunked one states no length. Once it is refused, the application is told that the client left."""

    source: Receive
    intake: Intake
    size: int = 0
    values: int = 0
    whole: bool = False
    refusal: RefusalError | None = None

    async def receive(self) -> Message:
        if self.refusal:
            return _GONE
        try:
            message = await asyncio.wait_for(self.source(), None if self.whole else SILENCE)
        except TimeoutError:
            self.refusal = RefusalError(HTTPStatus.REQUEST_TIMEOUT, f"the upload stalled for {SILENCE:g} s.")
            return _GONE
        self.size, self.whole = self.size + len(message.get("body", b"")), not message.get("more_body")
        if self.size > self.intake.most_bytes:
            self.refusal = self.intake.too_large()
        elif most := self.intake.most_values:
            self.values += sum(map(message.get("body", b"").count, (b",", b"[", b"{")))
            if self.values > most:
                cause = f"the upload is too large: the limit is {most:,} values of JSON."
                self.refusal = RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, cause)
        return _GONE if self.refusal else message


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
