"""`service`, with a real daemon behind stand-ins for launchctl and schtasks. systemd is tested for real elsewhere."""

import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harnessd import __version__
from harnessd.tree.writer import other_writer
from tests.autostart.fakes import use_fake
from tests.kit.harness import Engine, Harness, append, eventually, incoming, read

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it takes POSIX signals, modes or file names")
LAUNCHD = pytest.param("launchd", marks=posix_only)


@pytest.fixture
def harness(tmp_path):
    with Harness(tmp_path / "é %PATH% $x & it's") as made:
        made.theme()
        yield made


@pytest.fixture(params=["windows"])
def manager(request, monkeypatch):
    fake = use_fake(request.param, monkeypatch)
    yield fake
    fake.close()


@pytest.fixture
def idle_manager(manager, monkeypatch):
    """For what happens before the start."""
    manager.starts_nothing = True
    monkeypatch.setattr("harnessd.autostart.service.ANSWER_SECONDS", 0)
    return manager


@pytest.mark.parametrize("manager", [LAUNCHD, "windows"], indirect=True)
def test_a_service_from_install_to_uninstall(harness, manager, monkeypatch, tmp_path):
    engine, note = Engine(tmp_path / "engine"), harness.root / "garden" / "garden.md"
    program = engine.folder / ("mine.cmd" if sys.platform == "win32" else "mine")
    batch = f'@if "%ENGINE_KEY%"=="s3cret" {subprocess.list2cmdline(engine.command)}\n'
    script = f'#!/bin/sh\n[ "$ENGINE_KEY" = s3cret ] && exec {shlex.join(engine.command)}\n'
    program.write_text(batch if sys.platform == "win32" else script)
    program.chmod(0o755)
    harness.engine(command=["mine"], pass_env=["ENGINE_KEY"])
    with monkeypatch.context() as shell:
        shell.setenv("PATH", str(program.parent), prepend=os.pathsep)
        shell.setenv("ENGINE_KEY", "s3cret")
        first = harness.run("service", "install", "--keep-env", "ENGINE_KEY", "--json").json
        shell.delenv("ENGINE_KEY")
        report = harness.run("service", "install", "--json").json
    assert (report["enabled"], report["running"], report["daemon"]["state"]) == (True, True, "watching")
    assert report["daemon"]["pid"] != first["daemon"]["pid"]
    assert harness.run("service", "start", "--json").json == report
    append(note, "the fence is oak\n")
    eventually(lambda: harness.run("status", "--json").json["daemon"]["passes"])
    assert not incoming(note)
    assert f"The service finds {program}".lower() in harness.run("doctor").out.lower()

    assert [harness.run("service", word).code for word in ("stop", "stop", "status")] == [0, 0, 3]
    assert manager.daemons[report["name"]].wait(30) == 0
    assert [harness.run("service", word).code for word in ("start", "status", "uninstall", "uninstall")] == [0] * 4
    assert manager.daemons[report["name"]].wait(30) == 0
    assert not Path(report["file"]).exists()
    assert not [file for file in Path.home().rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()]
    assert "harnessd service install" in harness.run("service", "start").err


@pytest.mark.parametrize("manager", [LAUNCHD, "windows"], indirect=True)
def test_a_bad_configuration_is_explained_is_not_restarted_and_blocks_no_uninstall(harness, manager):
    by_hand = harness.daemon()
    assert "started by hand" in harness.run("service", "status").out
    name = harness.run("service", "install", "--json").json["name"]
    assert by_hand.process.wait(30) == 0
    harness.run("service", "stop")
    harness.configure(engin="x")

    started = harness.run("service", "start")

    assert (started.code, "'engin' is not a setting" in started.err) == (1, True)
    assert manager.daemons[name].wait(30) == 0, "these managers start again what fails"
    assert "'engin' is not a setting" in harness.run("service", "status").out
    assert "Removed" in harness.run("service", "uninstall").out


@pytest.mark.parametrize("manager", [LAUNCHD], indirect=True)
@pytest.mark.parametrize("state", ["root-missing", "starting"])
def test_a_root_that_only_the_terminal_can_read_points_to_macos_privacy(harness, idle_manager, monkeypatch, state):
    status = {"daemon": {"pid": 1, "state": state, "service": "launchd", "version": __version__}, "warnings": []}
    monkeypatch.setattr("harnessd.autostart.service.call", lambda *_, **__: status)
    for words in (["service", "install"], ["service", "status"], ["doctor"]):
        done = harness.run(*words)
        assert (done.code, f"Full Disk Access, add {os.path.realpath(sys.executable)}" in done.out) == (1, True)


def test_a_plain_stop_warns_that_a_task_undoes_it(harness, idle_manager):
    harness.run("service", "install")
    assert "`harnessd service stop`" in harness.run("stop").err
    harness.run("service", "stop")
    assert harness.run("stop").err == ""


def test_a_daemon_that_never_answers_is_a_failure(harness, idle_manager):
    done = harness.run("service", "install")
    assert (done.code, "does not answer" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("words", "typed", "is_claimed"),
    [
        ([], None, False),
        ([], "y\n", True),
        ([], "\n", False),
        (["--claim"], None, True),
        (["--no-claim"], "y\n", False),
    ],
)
def test_install_offers_to_claim_a_root(harness, idle_manager, words, typed, is_claimed):
    harness.write(".agents/harnessd/writer", '{"id": "other", "name": "laptop", "format": 1}')
    done = harness.run("service", "install", *words, stdin=typed or "", terminal=typed is not None)
    assert (other_writer(harness.root) is None, "harnessd claim" in done.err) == (is_claimed, not is_claimed)


def test_a_key_is_recorded_only_when_asked_and_never_shown(harness, idle_manager, monkeypatch):
    harness.engine(pass_env=["ENGINE_KEY"])
    monkeypatch.setenv("ENGINE_KEY", "s3cret")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:pa55@proxy.invalid")
    record = harness.config.places.data / "service.json"

    assert "--keep-env ENGINE_KEY" in harness.run("service", "install").err
    assert ("s3cret" in read(record), "pa55" in read(record)) == (False, True)
    mistake = harness.run("service", "install", "--keep-env", "s3cret")
    agreed = harness.run("service", "install", stdin="y\n", terminal=True)

    assert (mistake.code, "s3cret" in read(record)) == (2, True)
    assert sys.platform == "win32" or record.stat().st_mode & 0o777 == 0o600
    printed = [harness.run("service", "print", "--platform", each).out for each in ("systemd", "launchd", "windows")]
    assert not any(secret in "".join([mistake.text, agreed.text, *printed]) for secret in ("s3cret", "pa55"))


def test_two_roots_have_a_service_each(harness, idle_manager, tmp_path):
    other = Harness(tmp_path / "other")
    for each in (harness, other):
        each.run("service", "install")
    assert len(idle_manager.tasks) == 2
    assert harness.run("service", "uninstall", "--json").json["other_roots"] == [str(other.root)]
    assert other.run("service", "status", "--json").json["enabled"]


def test_print_writes_utf8_whatever_the_locale_and_changes_nothing(harness):
    variables = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output(harness.command("service", "print", "--platform", "launchd"), env=variables)
    arguments = plistlib.loads(printed)["ProgramArguments"]
    assert (arguments[0], arguments[arguments.index("--root") + 1]) == (sys.executable, str(harness.root))
    assert not list(Path.home().iterdir())


@posix_only
def test_a_path_that_no_definition_can_hold_is_refused(harness, monkeypatch):
    monkeypatch.setenv("PATH", "/bin:/a\nExecStartPre=/b")
    done = harness.run("service", "print", "--platform", "systemd")
    assert (done.code, done.out, "control character" in done.err) == (2, "", True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux may lack its manager")
def test_without_systemd_nothing_is_written_and_the_way_out_is_named(harness, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = harness.run("service", "install")
    assert (done.code, "`harnessd run`" in done.err) == (1, True)
    assert not [*Path.home().rglob("*.service"), *Path.home().rglob("service.json")]
