"""Who is served, and what one client or a full disk can do to the others."""

import errno
import os
import select
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from chordae.core.errors import InputError
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.operations.serving.running import serve
from chordae.operations.serving.service import Service
from operations.serving.client import call, parts_of, running, upload

PERSON = {"patient_id": "007", "age": "61"}
TOKEN = "a-token-for-these-tests"
FORM = "multipart/form-data; boundary=b"


@pytest.fixture(scope="module")
def service(registered):
    registered("ecg-shd")
    return Service("ecg-shd@champion", None)


@pytest.fixture(scope="module")
def record(registered):
    return parts_of(registered("ecg-shd") / "e01.hea")


def begun(url, sent=b"--b", length=10**6):
    """An upload whose end is yet to come."""
    connection = HTTPConnection(url.removeprefix("http://"), timeout=60)
    connection.request("POST", "/score", sent, {"Content-Type": FORM, "Content-Length": str(length)})
    return connection


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_it_does_not_start_beyond_loopback_without_a_token(host, monkeypatch):
    monkeypatch.delenv("CHORDAE_SERVE_TOKEN", raising=False)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it began to listen"))
    with pytest.raises(InputError, match="needs a token"):
        serve("any@champion", host, 0, 1, 0, logged=False)


@pytest.mark.parametrize("token", ["", "short", "long enough, but with spaces"])
def test_a_weak_token_is_refused_and_not_shown(token, monkeypatch):
    monkeypatch.setenv("CHORDAE_SERVE_TOKEN", token)
    with pytest.raises(InputError, match=r"^CHORDAE_SERVE_TOKEN: a token is 16 or more"):
        serve("any@champion", "127.0.0.1", 0, 1, 0, logged=False)


def test_with_a_token_only_health_is_public(service, record, tmp_path, monkeypatch):
    """As the command starts it, up to the point where Uvicorn would take over."""
    (tmp_path / "token").write_text(f"{TOKEN}\r\n", "utf-8-sig")
    apps = []
    with monkeypatch.context() as patch:
        patch.setattr("signal.signal", lambda *_: None)
        patch.setattr("uvicorn.Server.run", lambda server, _: apps.append(server.config.app))
        serve("ecg-shd@champion", "localhost", 0, 2**20, 0, logged=False, token_file=tmp_path / "token")
    monkeypatch.setattr("operations.serving.client.make_app", lambda *_: apps[0])
    with running(service) as url:
        for sent in (None, TOKEN, f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Bearer é", f"Basic {TOKEN}"):
            for method, route in (("POST", "score"), ("POST", "invocations"), ("GET", "model")):
                answer = call(method, f"{url}/{route}", headers={"Authorization": sent})
                assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert call("GET", f"{url}/health").ok
        assert call("GET", f"{url}/ping").ok
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "scorer.example"}
        files = [("file", pair) for pair in record]
        assert call("POST", f"{url}/score", files=files, data=PERSON, headers=headers).ok


def test_with_no_token_it_answers_only_under_a_local_name(service):
    with running(service) as url:
        for host, status in {
            "localhost:8000": 200,
            "[::1]:8000": 200,
            "127.0.0.1": 200,
            "page.example:8000": 403,
            "127.0.0.1.page.example": 403,
        }.items():
            assert call("GET", f"{url}/model", headers={"Host": host}).status_code == status


def test_slow_uploads_hold_up_nobody(service, record):
    with running(service) as url, ExitStack() as stack:
        slow = [stack.enter_context(closing(begun(url))) for _ in range(40)]
        assert upload(url, record, **PERSON).ok
        assert not select.select([each.sock for each in slow], [], [], 0)[0], "none had to time out first"


def trickle(connection, byte):
    """Until the server answers or hangs up."""
    for _ in range(200):
        if select.select([connection.sock], [], [], 0.05)[0]:
            return
        connection.send(byte)
    pytest.fail("a byte now and then kept it open")


def test_a_trickle_is_cut_off(service, monkeypatch):
    monkeypatch.setattr("chordae.operations.serving.middleware.SILENCE", 0.3)
    with running(service) as url, closing(begun(url)) as connection:
        trickle(connection, b" ")
        assert connection.getresponse().status == 408


@pytest.mark.parametrize("before", ["nothing", "a request"])
def test_headers_that_never_end_are_cut_off(service, monkeypatch, before):
    monkeypatch.setattr("chordae.operations.serving.header_timeout.HEADER_SECONDS", 0.5)
    with running(service) as url, closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.connect()
        if before == "a request":
            connection.request("GET", "/ping")
            connection.getresponse().read()
        with suppress(ConnectionError):
            connection.send(b"POST /score HTTP/1.1\r\nX: ")
            trickle(connection, b"x")
            assert connection.sock.recv(1) == b""


def test_a_body_may_take_longer_than_headers_may(service, monkeypatch):
    monkeypatch.setattr("chordae.operations.serving.header_timeout.HEADER_SECONDS", 0.5)
    with running(service) as url, closing(begun(url, b"--b", 5)) as connection:
        assert not select.select([connection.sock], [], [], 1)[0]
        connection.send(b"--")
        assert connection.getresponse().status == 400


def test_waiting_uploads_cannot_fill_the_disk(service, record):
    with running(service, 2**18) as url:
        with ExitStack() as stack:
            waiting = [stack.enter_context(closing(begun(url, bytes(2**18 - 1), 2**18))) for _ in range(17)]
            answered = select.select([each.sock for each in waiting], [], [], 20)[0]
            assert next(each for each in waiting if each.sock in answered).getresponse().status == 503
        assert call("GET", f"{url}/health").ok
        assert upload(url, record, **PERSON).ok


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
@pytest.mark.parametrize("step", ["arriving", "unpacking"])
def test_a_full_disk_is_named(service, record, monkeypatch, step):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "/a/private/path")

    with running(service) as url:
        with monkeypatch.context() as patch:
            if step == "arriving":
                patch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
            else:
                patch.setattr(tempfile, "mkdtemp", full)
            answer = upload(url, [("a.mp4", bytes(2**21))], **PERSON)
        assert (answer.status_code, "disk is full" in answer.text, "private" in answer.text) == (
            507,
            True,
            False,
        )
        assert upload(url, record, **PERSON).ok


def test_a_log_that_cannot_grow_is_named(service, record, tmp_path, monkeypatch):
    monkeypatch.setattr(service, "log", log := ScoringLog(tmp_path / "log.db"))
    log.names()
    connect = sqlite3.connect

    def at_its_size(*arguments, **options):
        (database := connect(*arguments, **options)).execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", at_its_size)
    with running(service) as url:
        refusal = next(answer for _ in range(9) if not (answer := upload(url, record, **PERSON)).ok)
    assert (refusal.status_code, "disk is full" in refusal.text) == (503, True)
    assert str(tmp_path) not in refusal.text
