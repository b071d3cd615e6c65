"""A prefix of an S3 bucket. The endpoint and the credentials are AWS's usual settings, on each machine."""

import itertools
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO, Self, TypeVar

from botocore import exceptions
from s3fs import S3FileSystem
from s3fs.core import S3_RETRYABLE_ERRORS
from s3fs.utils import FileExpired

from chordae_store.directories import FileInfo, RefusedError, StorageError

Result = TypeVar("Result")

RETRY_SECONDS = 120
_PART_BYTES = 2**23


@dataclass(frozen=True)
class S3Directory:
    url: str  # with no slash at its end

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self}/{name}")

    def __str__(self) -> str:
        return self.url

    def upload(self, name: str, content: BinaryIO) -> None:
        content.seek(0)
        data = content.read()  # a file of s3fs would be published even if writing it failed halfway
        self._retrying(lambda s3: s3.pipe_file(f"{self}/{name}", data, chunksize=_PART_BYTES))

    def download(self, name: str, into: BinaryIO) -> None:
        def request(s3: S3FileSystem) -> None:
            into.seek(0)
            into.truncate()
            with s3.open(f"{self}/{name}", cache_type="none") as file:
                shutil.copyfileobj(file, into, _PART_BYTES)

        self._retrying(request)

    def read_from(self, name: str, start: int) -> bytes:
        return self._retrying(lambda s3: s3.cat_file(f"{self}/{name}", start=start))

    def listing(self) -> dict[str, FileInfo]:
        prefix = f"{self.url.removeprefix('s3://')}/"
        return {
            path.removeprefix(prefix): FileInfo(info["size"], info["ETag"])
            for path, info in self._retrying(lambda s3: s3.find(self.url, detail=True)).items()
            if path.startswith(prefix) and not path.endswith("/")  # a console's marker for a folder
        }

    def remove(self, name: str) -> None:
        self._retrying(lambda s3: s3.rm_file(f"{self}/{name}"))

    def clear(self) -> None:
        for name in self.listing():
            self.remove(name)

    def _retrying(self, request: Callable[[S3FileSystem], Result]) -> Result:
        """The libraries' own retries give up within seconds, and a server may take longer to restart."""
        deadline = time.monotonic() + RETRY_SECONDS
        for attempt in itertools.count():
            try:
                return request(_file_system(os.getpid()))
            except (exceptions.ConnectionError, FileExpired, *S3_RETRYABLE_ERRORS) as error:
                cause = type(error).__name__
            except exceptions.BotoCoreError as error:
                raise RefusedError(f"{self}: {error}") from None
            except OSError as error:
                response = getattr(error.__cause__, "response", None)
                if not response or (cause := response["Error"]["Code"]) == "NoSuchKey":
                    raise  # a missing file, or this machine's disk
                busy = cause in ("RequestTimeout", "TooManyRequests")
                if response["ResponseMetadata"]["HTTPStatusCode"] < 500 and not busy:
                    raise RefusedError(f"{self}: S3 refused the request ({cause}).") from None
            if time.monotonic() > deadline:
                break
            time.sleep(min(0.25 * 2**attempt, 4))
        raise StorageError(f"{self}: S3 has been out of reach for {RETRY_SECONDS} s ({cause}).")


@cache
def _file_system(process: int) -> S3FileSystem:
    """A forked process needs its own. Listings are never kept, since other machines write too."""
    settings = {"retries": {"total_max_attempts": 1}, "max_pool_connections": 32}
    return S3FileSystem(use_listings_cache=False, skip_instance_cache=True, config_kwargs=settings)
