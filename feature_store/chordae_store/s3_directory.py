"""A prefix of an S3 bucket. The endpoint and the credentials are boto3's usual settings, on each machine."""

import io
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any, BinaryIO, Self, TypeVar

import boto3
from botocore import exceptions
from botocore.config import Config

from chordae_store.directories import FileInfo, RefusedError, StorageError

Result = TypeVar("Result")

PATIENCE = 120  # seconds for which a request is tried again
PAGE = 1000
_PASSING = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
)
_creating = Lock()


@dataclass(frozen=True)
class S3Directory:
    name: str
    prefix: str  # empty, or ending in a slash

    @classmethod
    def at(cls, url: str) -> Self:
        name, _, prefix = url.removeprefix("s3://").partition("/")
        return cls(name, "") / prefix

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.name, f"{self.prefix}{name.strip('/')}/".lstrip("/"))

    def __str__(self) -> str:
        return f"s3://{self.name}/{self.prefix}".rstrip("/")

    def upload(self, name: str, content: BinaryIO) -> None:
        def request(client: Any) -> None:
            content.seek(0)
            client.upload_fileobj(_KeptOpen(content), self.name, self.prefix + name)

        self._patiently(request)

    def download(self, name: str, into: BinaryIO) -> None:
        def request(client: Any) -> None:
            into.seek(0)
            into.truncate()
            body = client.get_object(S3Directory=self.name, Key=self.prefix + name)["Body"]
            into.writelines(body.iter_chunks(2**20))

        self._patiently(request)

    def tail(self, name: str, size: int) -> bytes:
        """The last bytes of a file."""
        where = {"Bucket": self.name, "Key": self.prefix + name, "Range": f"bytes=-{size}"}
        return self._patiently(lambda client: client.get_object(**where)["Body"].read())

    def listing(self) -> dict[str, FileInfo]:
        found, query = {}, {"Bucket": self.name, "Prefix": self.prefix, "MaxKeys": PAGE}
        while True:
            page = self._patiently(lambda client: client.list_objects_v2(**query))
            for each in page.get("Contents", ()):
                if not each["Key"].endswith("/"):  # a console's marker for a folder
                    found[each["Key"].removeprefix(self.prefix)] = FileInfo(each["Size"], each["ETag"])
            if not page["IsTruncated"]:
                return found
            query["ContinuationToken"] = page["NextContinuationToken"]

    def remove(self, name: str) -> None:
        self._patiently(lambda client: client.delete_object(S3Directory=self.name, Key=self.prefix + name))

    def clear(self) -> None:
        for name in self.listing():
            self.remove(name)

    def _patiently(self, request: Callable[[Any], Result]) -> Result:
        """boto3's own retries draw on a quota that an outage empties, and miss a body that breaks off."""
        deadline = time.monotonic() + PATIENCE
        for attempt in itertools.count():
            try:
                with _creating:
                    client = _client()
                return request(client)
            except exceptions.ClientError as error:
                code, status = error.response["Error"]["Code"], error.response["ResponseMetadata"]
                if code == "NoSuchKey":
                    raise FileNotFoundError(2, "S3 has no such file", str(self)) from None
                if status["HTTPStatusCode"] < 500 and code not in ("RequestTimeout", "TooManyRequests"):
                    raise RefusedError(f"{self}: S3 refused the request ({code}).") from None
                cause = code
            except _PASSING as error:
                cause = type(error).__name__
            except exceptions.BotoCoreError as error:
                raise RefusedError(f"{self}: {error}") from None
            if time.monotonic() > deadline:
                break
            time.sleep(min(0.25 * 2**attempt, 4))
        raise StorageError(f"{self}: S3 has been out of reach for {PATIENCE} s ({cause}).")


class _KeptOpen(io.RawIOBase):
    """boto3 closes what it uploads, which a second attempt would need."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@cache
def _client() -> Any:
    settings = Config(retries={"total_max_attempts": 1}, connect_timeout=10, max_pool_connections=32)
    return boto3.Session().client("s3", config=settings)
