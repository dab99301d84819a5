"""The client, against what it may find where a daemon should be."""

import socket
import sys
import threading

import pytest

from harnessd.control.client import NoAnswerError, NoDaemonError, call
from harnessd.control.protocol import Endpoint


@pytest.mark.parametrize(
    "content", [b"", b"\xff\xfe", b"[]", b'{"socket": "/nowhere", "token": ""}', b'{"socket": "x:99999", "token": "t"}']
)
def test_a_damaged_or_stale_endpoint_file_means_no_daemon(tmp_path, content):
    (tmp_path / "endpoint.json").write_bytes(content)
    with pytest.raises(NoDaemonError):
        call(tmp_path / "endpoint.json", "status")


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 400\r\n", b"3\n", b'"result"\n', b'{"error": 1}\n', None])
def test_a_stranger_on_the_old_port_is_no_daemon(tmp_path, reply):
    def answer():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (tmp_path / "endpoint.json").write_bytes(Endpoint(f"127.0.0.1:{listener.getsockname()[1]}", "t").encode())
        if reply is not None:
            threading.Thread(target=answer).start()
        with pytest.raises(NoDaemonError) as raised:
            call(tmp_path / "endpoint.json", "status", timeout=0.1 if reply is None else 30)
    assert isinstance(raised.value, NoAnswerError) == (reply is None)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse the connection outright")
def test_a_daemon_whose_queue_is_full_is_busy_and_not_absent(tmp_path):
    (tmp_path / "endpoint.json").write_bytes(Endpoint(path := str(tmp_path / "s")).encode())
    with socket.create_server(path, family=socket.AF_UNIX, backlog=0), socket.socket(socket.AF_UNIX) as waiting:
        waiting.connect(path)
        with pytest.raises(NoAnswerError):
            call(tmp_path / "endpoint.json", "status", timeout=0.1)
