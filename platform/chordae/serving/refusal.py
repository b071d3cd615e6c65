"""Why a request gets no result."""

from http import HTTPStatus

from starlette.responses import JSONResponse


class RefusalError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> JSONResponse:
        """In the shape of MLflow's own errors."""
        message = str(self).encode(errors="replace").decode()
        return JSONResponse({"error_code": self.status.name, "message": message}, self.status)


def bad_request(message: str) -> RefusalError:
    return RefusalError(HTTPStatus.BAD_REQUEST, message)
