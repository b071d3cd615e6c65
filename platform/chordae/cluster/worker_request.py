"""What a local Ray runs for each new worker. It asks `fork_server` for one, and waits for its end.

It imports nothing of weight, since that is the time to be saved.
"""

import json
import os
import runpy
import socket
import sys

SOCKET = "CHORDAE_FORK_SERVER"


def _forked() -> bool:
    try:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(os.environ[SOCKET])
            server.sendall(json.dumps([sys.argv[1:], dict(os.environ)]).encode() + b"\n")
            return bool(server.makefile("rb").read())
    except OSError:
        return False


if __name__ == "__main__" and not _forked():  # there is no server, or it has died: Ray's own way
    del sys.path[0]
    runpy.run_module("ray._private.workers.setup_worker", run_name="__main__")
