"""A real server in a thread of the test, on loopback, and requests to it."""

import socket
import threading
from contextlib import contextmanager

import requests

from chordae.operations.serving.app import make_app
from chordae.operations.serving.running import server_for
from chordae.recordings.files import files_of


@contextmanager
def running(service, most_bytes=2**24):
    server = server_for(make_app(service, most_bytes))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def call(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.request(method, url, timeout=120, **options)


def upload(url, files, **fields):
    """`files` are pairs of a name and its content."""
    return call("POST", f"{url}/score", files=[("file", pair) for pair in files], data=fields)


def parts_of(path):
    return [(file.name, file.read_bytes()) for file in files_of(path)]
