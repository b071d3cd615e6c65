"""Uvicorn waits for a request's headers without end, and has no setting for it. This uses its internals."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 10


class HeaderTimeoutProtocol(H11Protocol):
    """Closes a connection that brings no whole headers in time, however they trickle in."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def on_response_complete(self) -> None:
        self._expect_request()  # first, since a request that waits behind this one begins at once
        super().on_response_complete()

    def _expect_request(self) -> None:
        last = self.cycle  # Uvicorn makes a new one for each request's headers

        def close_if_none_came() -> None:
            if self.cycle is last:
                self.transport.close()

        self.loop.call_later(HEADER_SECONDS, close_if_none_came)
