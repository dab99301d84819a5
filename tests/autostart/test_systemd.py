"""Under a real `systemd --user`. scripts/test-service.sh gives these tests a throwaway user who has one."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harnessd.control.client import NoDaemonError, call
from tests.kit.harness import Harness, Result, append, eventually, incoming, read

# Taken before the fixtures replace it: the manager knows only the user's own home.
LOGIN = dict(os.environ)
AWKWARD = """é 100%h $HOME ${x} & "it's" a=b;\\n"""

pytestmark = [
    pytest.mark.service,
    pytest.mark.skipif("HARNESSD_TEST_SYSTEMD" not in LOGIN, reason="it would install services in your own systemd"),
]


@pytest.fixture(autouse=True)
def login(home, monkeypatch):
    for name in ("HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, LOGIN[name])


@pytest.fixture
def harness(tmp_path):
    with Harness(tmp_path / AWKWARD) as made:
        made.theme()
        yield made
        service(made, "uninstall", "--root", made.root)


def service(harness, *words, python=sys.executable):
    done = subprocess.run([python, *harness.command("service", *words)[1:]], capture_output=True, text=True)
    return Result(done.returncode, done.stdout, done.stderr)


def install(harness, *words, **options):
    done = service(harness, "install", "--json", *words, **options)
    assert done.code == 0, done.text
    return done.json


def systemctl(*words):
    return subprocess.run(["systemctl", "--user", *words], capture_output=True, text=True, check=True).stdout.strip()


def shown(report, name):
    return systemctl("show", "--value", f"--property={name}", report["name"])


def override(report, settings):
    folder = Path(f"{report['file']}.d")
    folder.mkdir()
    (folder / "test.conf").write_text(f"[Service]\n{settings}\n")
    systemctl("daemon-reload")


def answering_pid(harness):
    with suppress(NoDaemonError):
        daemon = call(harness.config.places.endpoint_file, "status")["daemon"]
        return daemon["state"] == "watching" and daemon["pid"]


def test_install_file_kill_restart_uninstall(harness, monkeypatch):
    assert os.getuid() != 0
    engine = harness.engine(pass_env=["ENGINE_KEY"])
    program = harness.base / "bin" / "only-on-this-path"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\n[ "$ENGINE_KEY" = s3cret ] && exec "$@"\n')
    program.chmod(0o755)
    harness.configure(
        engines={"mine": harness.config.document["engines"]["mine"] | {"command": [program.name, *engine.command]}}
    )
    with monkeypatch.context() as shell:
        shell.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
        shell.setenv("ENGINE_KEY", "s3cret")
        report = install(harness, "--keep-env", "ENGINE_KEY")
    pid, note = report["daemon"]["pid"], harness.root / "garden" / "garden.md"
    assert (report["enabled"], shown(report, "ActiveState"), shown(report, "MainPID")) == (True, "active", str(pid))
    assert shown(report, "StatusText").startswith("watching")
    assert psutil.Process(pid).cmdline()[5:9] == ["--config", str(harness.config_file), "--root", str(harness.root)]
    assert "s3cret" not in read(report["file"])

    append(note, "the fence is oak\n")
    eventually(lambda: not incoming(note))
    assert "- the fence is oak" in read(note)
    assert "the fence is oak" in harness.trashed()
    doctor = harness.run("doctor", "--probe")
    assert doctor.code == 0, doctor.text
    assert f"The service finds {program}" in doctor.out

    os.kill(pid, signal.SIGKILL)
    eventually(lambda: answering_pid(harness) not in (None, False, pid))
    assert shown(report, "NRestarts") == "1"
    append(note, "the gate is ash\n")
    eventually(lambda: "- the gate is ash" in read(note))
    journal = subprocess.run(["journalctl", "--user-unit", report["name"]], capture_output=True, text=True).stdout
    assert "filed" in journal
    assert "oak" not in journal

    pid = answering_pid(harness)
    for _ in range(2):
        assert service(harness, "uninstall").code == 0
    assert not psutil.pid_exists(pid)
    assert shown(report, "LoadState") == "not-found"
    assert not list(Path(report["file"]).parent.rglob(f"{report['name']}*"))


def test_each_command_can_be_repeated_and_two_roots_have_a_service_each(harness, tmp_path):
    with Harness(tmp_path / "other") as other:
        other.theme()
        others = install(other)
        install(harness)
        report = install(harness)
        assert report["other_roots"] == [str(other.root)]
        assert service(harness, "start", "--json").json["daemon"] == report["daemon"]
        assert [service(harness, "stop").code for _ in range(2)] == [0, 0]
        assert (service(harness, "status").code, shown(report, "Result")) == (3, "success")
        assert service(harness, "start").code == 0
        assert answering_pid(other) == others["daemon"]["pid"]
        assert service(other, "uninstall").code == 0
        assert service(harness, "status").code == 0


def test_a_bad_configuration_is_reported_and_not_retried(harness):
    report = install(harness)
    override(report, "RestartSec=0")
    service(harness, "stop")
    harness.configure(engin="mine")

    started = service(harness, "start")

    assert started.code == 1
    assert "'engin' is not a setting" in started.err
    assert [shown(report, name) for name in ("ActiveState", "ExecMainStatus", "NRestarts")] == ["failed", "78", "0"]
    assert "'engin' is not a setting" in service(harness, "status").out


def test_the_watchdog_spares_an_idle_loop_and_restarts_a_stuck_one(harness):
    report = install(harness)
    override(report, "WatchdogSec=3\nRestartSec=0")
    systemctl("restart", report["name"])
    pid, endpoint = answering_pid(harness), harness.config.places.endpoint_file
    time.sleep(5)
    assert answering_pid(harness) == pid

    # Reading a pipe blocks the loop alone: the socket's threads go on answering.
    good = harness.config_file.rename(harness.base / "good.toml")
    os.mkfifo(harness.config_file)
    with pytest.raises(NoDaemonError):
        call(endpoint, "reload", timeout=0.5)
    good.replace(harness.config_file)
    assert answering_pid(harness) == pid
    eventually(lambda: answering_pid(harness) not in (None, False, pid))
    assert shown(report, "NRestarts") == "1"


@pytest.mark.parametrize("folder", [AWKWARD, "é 100%h $HOME & a=b"])
def test_an_awkward_python_and_moved_folders_reach_the_daemon(harness, tmp_path, monkeypatch, folder):
    environment = tmp_path / "pythons" / folder
    environment.parent.mkdir()
    environment.symlink_to(sys.prefix)
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))

    report = install(harness, python=environment / "bin" / "python")

    assert psutil.Process(report["daemon"]["pid"]).cmdline()[0] == str(environment / "bin" / "python")
    assert install(harness)["enabled"]
    assert json.loads(service(harness, "uninstall", "--json").out)["installed"] is False
    assert shown(report, "LoadState") == "not-found"
    assert not list(Path.home().rglob(f"{report['name']}.service"))


def test_systemd_finds_nothing_wrong_with_the_unit(harness):
    unit = harness.base.parent / "printed.service"
    unit.write_text(service(harness, "print").out)
    checked = subprocess.run(
        ["systemd-analyze", "--user", "--recursive-errors=no", "verify", unit], capture_output=True
    )
    assert (checked.returncode, checked.stderr) == (0, b"")
