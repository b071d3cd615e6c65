"""Times `chordae predict` and `chordae serve` on one ECG, beside an earlier commit, by the clock.

The model is that of the synthetic ecg-shd study, with 12 labels. Training it takes most of the run, unless
the argument is a workspace that has run it. Both versions log every score, and must give the same.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import pandas as pd
from urllib3 import encode_multipart_formdata

from shared.versions import CURRENT, Version, earlier_version

MODEL, ROUNDS, REQUESTS, CLIENTS = "ecg-shd@champion", 3, 24, 8
FIELDS = {
    "patient_id": "new",
    "age": "58",
    "sex": "male",
    "ventricular_rate": "78",
    "pr_interval": "167",
    "qrs_duration": "95",
    "qt_corrected": "386",
}


@dataclass(frozen=True)
class Client:
    port: int
    body: bytes
    content_type: str

    def ask(self, connection: HTTPConnection) -> tuple[float, dict]:
        started = time.perf_counter()
        connection.request("POST", "/score", self.body, {"Content-Type": self.content_type})
        answer = json.load(connection.getresponse())
        return time.perf_counter() - started, answer["predictions"][0]

    def once(self) -> tuple[float, dict]:
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            return self.ask(connection)

    def on_new_connections(self) -> float:
        return median(self.once()[0] for _ in range(REQUESTS // ROUNDS))

    def on_one_connection(self) -> float:
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            return median(self.ask(connection)[0] for _ in range(REQUESTS // ROUNDS))

    def together(self) -> float:
        """Seconds a request."""
        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(lambda _: self.once(), range(REQUESTS)))
        return (time.perf_counter() - started) / REQUESTS


@contextmanager
def serving(version: Version, workspace: Path, header: Path) -> Iterator[Client]:
    files = [("file", (file.name, file.read_bytes())) for file in (header, header.with_suffix(".dat"))]
    command = ["chordae", "serve", MODEL, "--port", "0"]
    with subprocess.Popen(command, cwd=workspace, env=version.environment, stdout=subprocess.PIPE) as server:
        try:
            (port,) = re.findall(rb":(\d+)/score", server.stdout.readline())
            client = Client(int(port), *encode_multipart_formdata([*FIELDS.items(), *files]))
            for _ in range(CLIENTS):  # which pay for late imports
                client.once()
            yield client
        finally:
            server.terminate()


def report(title: str, rounds: list[list[float]], target: int) -> None:
    """Each round has the earlier version's seconds, and then this one's."""
    before, now = map(median, zip(*rounds, strict=True))
    times = f"{1000 * before:6.0f} ms, now {1000 * now:5.0f}"
    print(f"{title:<36}{times}: {before / now:.1f} times as fast (target: {target})")


def time_predict(versions: list[Version], workspace: Path, header: Path, scratch: Path) -> None:
    pd.DataFrame([FIELDS | {"path": header}]).to_csv(manifest := scratch / "manifest.csv", index=False)
    outs = [scratch / "before.csv", scratch / "now.csv"]
    rounds = [
        [
            version.chordae("predict", MODEL, manifest, "--out", out, cwd=workspace)
            for version, out in zip(versions, outs, strict=True)
        ]
        for _ in range(ROUNDS)
    ]
    pd.testing.assert_frame_equal(*map(pd.read_csv, outs), rtol=1e-6)
    report("predict, from start to exit", rounds, 3)


def time_serve(versions: list[Version], workspace: Path, header: Path) -> None:
    with serving(versions[0], workspace, header) as before, serving(versions[1], workspace, header) as now:
        pd.testing.assert_frame_equal(*(pd.DataFrame([each.once()[1]]) for each in (before, now)), rtol=1e-6)
        for title, measure, target in (
            ("serve, median on new connections", Client.on_new_connections, 5),
            ("serve, median on one connection", Client.on_one_connection, 5),
            (f"serve, a request with {CLIENTS} clients", Client.together, 4),
        ):
            report(title, [[measure(before), measure(now)] for _ in range(ROUNDS)], target)


def main(scratch: Path, earlier: Version) -> None:
    workspace = Path(sys.argv[1]).resolve() if sys.argv[1:] else scratch / "workspace"
    if not sys.argv[1:]:
        earlier.chordae("init", workspace, "--pipeline", "ecg-shd")
        earlier.chordae("run", cwd=workspace)
    header = max((workspace / "data" / "ecg-shd").rglob("*.hea"))
    time_predict([earlier, CURRENT], workspace, header, scratch)
    time_serve([earlier, CURRENT], workspace, header)
    print("The scores are the same.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, earlier_version() as version:
        main(Path(folder), version)
