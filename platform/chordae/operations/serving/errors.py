"""HTTP errors, in the shape that MLflow's clients expect."""

import errno
from http import HTTPStatus

from starlette.responses import JSONResponse


class HttpError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> JSONResponse:
        message = str(self).encode(errors="replace").decode()
        headers = {"WWW-Authenticate": "Bearer"} if self.status == HTTPStatus.UNAUTHORIZED else None
        return JSONResponse({"error_code": self.status.name, "message": message}, self.status, headers)


def bad_request(message: str) -> HttpError:
    return HttpError(HTTPStatus.BAD_REQUEST, message)


def cannot_store(error: OSError) -> HttpError:
    """With the system's cause, and without its path."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = (
            f"the server's disk is full ({error.strerror}). Free space in its TMPDIR, and send this again."
        )
        return HttpError(HTTPStatus.INSUFFICIENT_STORAGE, cause)
    return HttpError(
        HTTPStatus.SERVICE_UNAVAILABLE, f"the server cannot store the upload ({error.strerror})."
    )
