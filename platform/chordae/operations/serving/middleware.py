"""Rejects a request before it is parsed: an unauthorised one, and a body that is too large or too slow.

A body waits on disk until it is whole, and is only then parsed. So a slow client holds up nobody.
"""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chordae.operations.serving.access import access_error
from chordae.operations.serving.errors import HttpError, cannot_store

MEBIBYTE = 2**20
BODIES_AT_ONCE = 8  # that are parsed, which takes memory
BODIES_ON_DISK = 16  # of the largest size; it bounds the bytes of all that have arrived
SILENCE = 30  # seconds, in which an upload must grow by at least
LEAST_BYTES = 2**16
_LINGER = 5  # seconds


@dataclass(frozen=True)
class BodyLimits:
    content_type: str
    most_bytes: int
    most_values: int | None = None  # of JSON, each of which takes far more memory than its few bytes

    def check_headers(self, headers: Headers) -> None:
        self.check_size(int(headers.get("content-length", 0)), 0)
        if headers.get("content-type", "").partition(";")[0].strip() != self.content_type:
            raise HttpError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"send the files as {self.content_type}.")

    def check_size(self, size: int, values: int) -> None:
        if size > self.most_bytes:
            limit = f"{self.most_bytes / MEBIBYTE:g} MiB"
        elif self.most_values and values > self.most_values:
            limit = f"{self.most_values:,} values of JSON"
        else:
            return
        raise HttpError(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the upload is too large: the limit is {limit}."
        )


class RequestGuard:
    def __init__(
        self, app: ASGIApp, limits: Mapping[str, BodyLimits], token: bytes | None, public: Collection[str]
    ) -> None:
        """`limits` and `public` are by path."""
        self.app, self.limits, self.token, self.public = app, limits, token, public
        self._parsing = asyncio.Semaphore(BODIES_AT_ONCE)
        self._disk_limit = BODIES_ON_DISK * max(each.most_bytes for each in limits.values())
        self._sizes: dict[IO[bytes], int] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in self.public:
            await self.app(scope, receive, send)
        elif error := access_error(Headers(scope=scope), self.token):
            await _reject(error, receive, send)
        elif scope["method"] == "POST" and scope["path"] in self.limits:
            with suppress(ClientDisconnect):
                await self._receive_body(self.limits[scope["path"]], scope, receive, send)
        else:
            await self.app(scope, receive, send)

    async def _receive_body(self, limit: BodyLimits, scope: Scope, receive: Receive, send: Send) -> None:
        body = SpooledTemporaryFile(MEBIBYTE)  # noqa: SIM115
        try:
            limit.check_headers(Headers(scope=scope))
            await self._store(limit, receive, body)
        except (HttpError, OSError) as error:
            self._drop(body)
            await _reject(cannot_store(error) if isinstance(error, OSError) else error, receive, send)
        else:
            async with self._parsing:
                await self.app(scope, _replayed(body, self._sizes[body]), send)
        finally:
            self._drop(body)

    async def _store(self, limit: BodyLimits, receive: Receive, body: IO[bytes]) -> None:
        """A chunked body states no length."""
        size = values = milestone = 0
        more, now = True, asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(SILENCE) as deadline:
                while more:
                    if (message := await receive())["type"] == "http.disconnect":
                        raise ClientDisconnect
                    part, more = message.get("body", b""), message.get("more_body", False)
                    size = self._sizes[body] = size + len(part)
                    values += sum(map(part.count, (b",", b"[", b"{"))) if limit.most_values else 0
                    limit.check_size(size, values)
                    if sum(self._sizes.values()) > self._disk_limit:
                        raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "too many uploads wait. Try again.")
                    body.write(part)
                    if size >= milestone + LEAST_BYTES:
                        milestone = size
                        deadline.reschedule(now() + SILENCE)
        except TimeoutError:
            cause = f"the upload stalled: under {LEAST_BYTES // 1024} KiB came in {SILENCE:g} s."
            raise HttpError(HTTPStatus.REQUEST_TIMEOUT, cause) from None
        body.seek(0)

    def _drop(self, body: IO[bytes]) -> None:
        self._sizes.pop(body, None)
        with suppress(OSError):  # it tries once more to write what a full disk refused
            body.close()


def _replayed(body: IO[bytes], size: int) -> Receive:
    async def receive() -> Message:
        await asyncio.sleep(0)  # lets other requests in between the parts
        return {"type": "http.request", "body": body.read(MEBIBYTE), "more_body": body.tell() < size}

    return receive


async def _reject(error: HttpError, receive: Receive, send: Send) -> None:
    """The answer goes at once. Many clients read it only once they have sent all, so the rest is let by."""
    response = error.response()
    headers = [*response.raw_headers, (b"connection", b"close")]  # or a trickle would keep it open
    await send({"type": "http.response.start", "status": error.status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
