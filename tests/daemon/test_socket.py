"""The control socket of a real daemon, spoken to as another program would."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from harnessd.daemon.editors import answer_editor
from harnessd.daemon.methods import Jot
from harnessd.daemon.server import MAX_CLIENTS, MAX_SUBSCRIBERS
from harnessd.errors import HarnessError, UsageError
from tests.engines.simulation import Simulation
from tests.kit.harness import eventually, incoming, read, run_cli

unix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has loopback TCP and a token instead")


class Client:
    def __init__(self, harness):
        endpoint = json.loads(harness.config.places.endpoint_file.read_bytes())
        self._token = {"token": endpoint["token"]} if endpoint["token"] else {}
        if self._token:
            self.channel = socket.create_connection(("127.0.0.1", int(endpoint["socket"].rpartition(":")[2])))
        else:
            self.channel = socket.socket(socket.AF_UNIX)
            self.channel.connect(endpoint["socket"])
        self.channel.settimeout(60)
        self._replies = self.channel.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._replies.close()
        self.channel.close()

    def line(self, method, **fields):
        return json.dumps({"jsonrpc": "2.0", "method": method, **self._token, **fields}).encode() + b"\n"

    def read(self):
        return json.loads(self._replies.readline(), parse_constant=pytest.fail)

    def ask(self, line):
        self.channel.sendall(line)
        return self.read()

    def is_served(self):
        return self.ask(self.line("status", id="s"))["result"]["daemon"]["state"] == "watching"


def test_each_method_does_what_it_says(harness):
    harness.configure(watch={"quiet_seconds": 3600})
    note = harness.theme(incoming="todo: dig")
    daemon = harness.daemon()
    assert daemon.note("garden")["state"] == "settling"

    assert daemon.call("pause", seconds=600) == {"state": "paused"}
    assert daemon.call("status")["daemon"]["paused_until"]
    assert daemon.call("resume") == {"state": "watching"}
    with pytest.raises(UsageError, match="Did you mean 'garden'"):
        daemon.call("distill", names=["gardne"])
    assert daemon.call("distill", names=["garden"], retry=True)["queued"] == ["garden/garden.md"]
    eventually(lambda: daemon.call("status")["daemon"]["passes"])
    assert not incoming(note)

    harness.configure(limits={"calls_per_day": 7})
    assert daemon.call("reload") == {"state": "watching"}
    assert daemon.call("status")["today"]["calls_limit"] == 7
    harness.configure(limits={"calls_per_dya": 7})
    with pytest.raises(HarnessError, match="calls_per_dya"):
        daemon.call("reload")
    assert daemon.call("stop") == {"state": "stopping"}
    assert daemon.process.wait(30) == 0


def test_each_bad_line_gets_its_error_and_the_connection_goes_on(harness):
    harness.daemon()
    with Client(harness) as client:
        refused = {
            -32700: [b"hello\n", b"\xff\xfe\x00\n", b"GET / HTTP/1.1\r\n", b"[" * 60000 + b"\n", b'{"id": 1\n'],
            -32600: [
                *(b"3\n", b"null\n", b"[]\n", b"{}\n", b'{"method": "stop", "id": 1}\n', client.line(3, id=1)),
                *(client.line("stop", id=number) for number in ({}, True, float("nan"), float("inf"))),
                client.line("stop", id=1, padding="x" * 70_000),
                b"x" * (8 << 20) + b"\n",
            ],
            -32601: [client.line("Stop", id=1), client.line("\ud800", id=1), client.line("_perform", id=1)],
            -32602: [
                client.line("status", id=1, params=[1]),
                client.line("stop", id=1, params={"now": True}),
                *(client.line("pause", id=1, params={"seconds": n}) for n in (0, -1, "1h", float("nan"), 10**400)),
                *(client.line("distill", id=1, params={"names": n}) for n in ("garden", [1], ["\0"], ["\ud800"], [""])),
            ],
        }
        for code, lines in refused.items():
            for line in lines:
                assert client.ask(line)["error"]["code"] == code, line[:80]
        assert client.is_served()


def test_requests_may_come_in_pieces_in_bursts_or_without_an_id(harness):
    harness.daemon()
    with Client(harness) as client:
        for byte in client.line("status", id="é"):
            client.channel.sendall(bytes([byte]))
        assert client.read()["id"] == "é"
        notification = client.line("pause").replace(b"\n", b"\r\n\n")
        client.channel.sendall(notification + b"".join(client.line("status", id=number) for number in range(20)))
        replies = [client.read() for _ in range(20)]
    assert [(reply["id"], reply["result"]["daemon"]["state"]) for reply in replies] == [
        (n, "paused") for n in range(20)
    ]


def test_silent_deaf_and_vanishing_clients_keep_nobody_out_and_delay_no_stop(harness):
    daemon = harness.daemon()
    with ExitStack() as stack:
        for _ in range(MAX_CLIENTS + 20):
            stack.enter_context(Client(harness)).channel.sendall(b'{"jsonrpc": ')
        deaf = stack.enter_context(Client(harness))
        deaf.channel.sendall(deaf.line("status", id=1) * 1000)
        with Client(harness) as vanishing:
            vanishing.channel.sendall(vanishing.line("resume", id=1))
        note = harness.theme(incoming="todo: dig")
        eventually(lambda: daemon.call("status")["daemon"]["passes"])
        assert not incoming(note)
        assert daemon.stop() == 0


def test_a_subscriber_hears_each_change_and_outlasts_a_crowd_of_silent_clients(harness):
    daemon = harness.daemon()
    with ExitStack() as stack:
        subscriber, deaf = stack.enter_context(Client(harness)), stack.enter_context(Client(harness))
        assert subscriber.ask(subscriber.line("subscribe", id=7))["result"] == daemon.call("status")
        deaf.channel.sendall(deaf.line("subscribe", id=1) + deaf.line("status", id=2) * 1000)
        for _ in range(MAX_CLIENTS + 20):
            stack.enter_context(Client(harness))
        for method, state in (("pause", "paused"), ("resume", "watching")):
            daemon.call(method)
            heard = subscriber.read()
            assert (heard["method"], "id" in heard, heard["params"]["daemon"]["state"]) == ("changed", False, state)
        assert subscriber.is_served()
        assert daemon.stop() == 0


def test_subscribers_are_limited_and_one_that_leaves_frees_its_place(harness):
    harness.daemon()
    with ExitStack() as stack:
        *clients, last = (stack.enter_context(Client(harness)) for _ in range(MAX_SUBSCRIBERS + 1))
        assert all("result" in client.ask(client.line("subscribe", id=1)) for client in clients)
        assert last.ask(last.line("subscribe", id=1))["error"]["code"] == -32000
        clients[0].channel.shutdown(socket.SHUT_RDWR)
        eventually(lambda: "result" in last.ask(last.line("subscribe", id=1)))


def test_a_hundred_clients_at_once_are_all_answered(harness):
    harness.daemon()

    def talk(number):
        return clients[number].ask(clients[number].line("resume", id=number))["id"], clients[number].is_served()

    with ExitStack() as stack, ThreadPoolExecutor(100) as pool:
        clients = [stack.enter_context(Client(harness)) for _ in range(100)]
        assert list(pool.map(talk, range(100))) == [(number, True) for number in range(100)]


def test_one_daemon_at_a_time_and_a_killed_one_blocks_no_start(harness):
    first = harness.daemon()
    address = first.call("status")["daemon"]["socket"]
    second = subprocess.run(harness.command("run"), capture_output=True, text=True)
    assert (second.returncode, first.state()) == (1, "watching")
    assert "already running" in second.stderr

    first.process.kill()
    first.process.wait()
    assert harness.config.places.endpoint_file.exists()
    assert harness.run("status").code == 3
    again = harness.daemon().call("status")["daemon"]["socket"]
    assert again == address or sys.platform == "win32"


@unix_only
@pytest.mark.parametrize("depth", [0, 120])
def test_the_socket_is_its_owners_alone_however_long_its_folders_path(harness, monkeypatch, depth):
    base = Path(tempfile.mkdtemp(dir="/tmp"))
    try:
        monkeypatch.setenv("XDG_DATA_HOME", str(base / ("d" * depth)))
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(base))
        harness.config.places.data.mkdir(parents=True)
        for folder in (base, *base.rglob("*")):
            folder.chmod(0o755)
        daemon = harness.daemon()
        path = Path(daemon.call("status")["daemon"]["socket"])
        modes = [each.stat().st_mode & 0o777 for each in (path.parent, path, harness.config.places.endpoint_file)]
        assert modes == [0o700, 0o600, 0o600]
        if os.getuid() == 0:
            reach = ["/bin/sh", "-c", 'test -e "$0"']
            assert subprocess.run([*reach, base], user=65534).returncode == 0
            assert subprocess.run([*reach, path], user=65534).returncode == 1
        assert daemon.stop() == 0
        assert not path.exists()
    finally:
        shutil.rmtree(base)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has a token")
def test_nothing_is_done_without_the_token(harness):
    daemon = harness.daemon()
    with Client(harness) as client:
        for token in ("", "wrong", None, ["é"]):
            assert client.ask(client.line("stop", id=1, token=token))["error"]["code"] == -32001
    status = daemon.call("status")
    assert status["daemon"]["socket"].startswith("127.0.0.1:")
    assert json.loads(harness.config.places.endpoint_file.read_bytes())["token"] not in json.dumps(status)


@unix_only
def test_systemd_is_told_of_readiness_life_and_the_stop(harness, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"{folder}/notify")
        manager.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"{folder}/notify")
        monkeypatch.setenv("WATCHDOG_USEC", "150000")
        daemon = harness.daemon()
        eventually(lambda: manager.recv(999) == b"READY=1")
        assert all(manager.recv(999).startswith(b"WATCHDOG=1\nSTATUS=watching") for _ in range(5))
        daemon.process.terminate()
        eventually(lambda: manager.recv(999) == b"STOPPING=1")
        assert daemon.process.wait(30) == 0


def test_a_line_that_never_ends_loses_its_connection(harness):
    daemon = harness.daemon()
    with Client(harness) as client, pytest.raises(ConnectionError):
        for _ in range(200):
            client.channel.sendall(b"x" * (1 << 20))

    assert daemon.state() == "watching"


def test_jot_is_done_by_a_daemon_that_has_the_same_settings_and_otherwise_by_the_command(harness):
    garden = harness.theme("garden", header="harnessd: manual")
    # The hook's grandparent is the process that writes.
    script = "import os, psutil; print(psutil.Process(os.getppid()).parents()[0].pid, file=open('../writers', 'a'))"
    harness.configure(hooks={"before_write": [sys.executable, "-c", script]}, schedule={"distill": "manual"})
    daemon = harness.daemon()
    other = harness.base / "other.toml"
    other.write_bytes(harness.config_file.read_bytes())

    by_daemon = harness.run("jot", "@garden", "order bulbs", "--json")
    by_command = run_cli("jot", "@garden", "mend the fence", "--json", "--config", other)
    newcomer = harness.theme("health", header="privacy: local")
    said = harness.run("jot", "@health see the dentist").out

    assert by_daemon.json == by_command.json and by_daemon.json["state"] == "captured"
    assert (incoming(garden), incoming(newcomer)) == ("order bulbs\n\nmend the fence", "see the dentist")
    assert said == "Added to health.\n" and "dentist" not in harness.trashed()
    if sys.platform != "win32":
        assert read(harness.base / "writers").split()[:2] == [str(daemon.process.pid), str(os.getpid())]


def test_a_jotting_that_is_under_way_when_the_daemon_is_stopped_is_kept_once(harness):
    garden, begun = harness.theme("garden", header="harnessd: manual"), harness.base / "begun"
    slow_once = f"import os, time; os.path.exists({str(begun)!r}) or (open({str(begun)!r}, 'w'), time.sleep(60))"
    harness.configure(hooks={"before_write": [sys.executable, "-c", slow_once]})
    daemon = harness.daemon()

    with subprocess.Popen(harness.command("jot", "@garden order bulbs"), stdout=subprocess.DEVNULL) as jot:
        eventually(begun.exists)
        daemon.stop()
    harness.run("distill")

    assert (jot.returncode, read(garden).count("order bulbs")) == (0, 1)


@pytest.mark.parametrize("gone", ["garden", "jottings.md"])
def test_a_jotting_for_a_note_that_has_just_gone_is_put_where_the_command_alone_would_put_it(harness, gone):
    harness.configure(schedule={"distill": "manual"})
    harness.theme("garden")
    jottings = harness.write("jottings.md", "# Jottings\n\n## Incoming\n")
    daemon = harness.daemon()
    daemon.call("survey")
    text = "@garden order bulbs" if gone == "garden" else "order bulbs"

    (harness.root / gone).rename(harness.base / gone)

    assert (harness.run("jot", text).out.splitlines()[0], incoming(jottings)) == ("Added to jottings.md.", text)


def test_a_jotting_for_a_theme_made_private_before_the_daemon_has_heard_waits_in_that_theme(harness):
    health = harness.theme("health")
    daemon = Simulation(harness).run(1)
    harness.theme("health", header="privacy: local")
    harness.write("health/health.md.lock", "")

    assert answer_editor(daemon.controller, Jot("@health see the dentist")).result["spooled"]

    assert ["dentist" in read(file) for file in health.parent.rglob("*spool*")] == [True]
