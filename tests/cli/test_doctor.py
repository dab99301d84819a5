"""`doctor`: what it finds, and that each failure has a remedy."""

import os
import shutil
import sys

import pytest

from harnessd.disk.exclusive import NoExclusiveAccessError
from tests.autostart.fakes import use_fake

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it takes scripts with a #! line")


def examine(harness, *words):
    """The exit code, and each check's findings as text."""
    done = harness.run("doctor", "--json", *words)
    found = {}
    for each in done.json["checks"]:
        assert bool(each["remedy"]) == (each["verdict"] != "ok"), each
        found[each["check"]] = f"{found.get(each['check'], '')}[{each['verdict']}] {each['detail']} {each['remedy']}"
    assert done.json["ok"] == (done.code == 0)
    return done.code, found


@pytest.fixture
def install(harness, monkeypatch):
    """Records a service as this shell is now, and starts nothing."""
    use_fake("windows", monkeypatch).starts_nothing = True
    monkeypatch.setattr("harnessd.autostart.service.ANSWER_SECONDS", 0)
    return lambda *words: harness.run("service", "install", *words)


def test_a_sound_set_up_passes_with_no_write_and_no_call(harness, monkeypatch):
    engine = harness.engine(pass_env=["ENGINE_KEY"], env={"EXTRA": "t0ken"})
    monkeypatch.setenv("ENGINE_KEY", "s3cret")
    monkeypatch.setenv("UNRELATED_KEY", "other")
    harness.theme(incoming="todo: dig")
    harness.write("1-inbox/diagnosis/scan.txt", "")
    before = harness.snapshot(), sorted(harness.root.rglob("*"))

    code, found = examine(harness)

    assert (code, engine.requests(), (harness.snapshot(), sorted(harness.root.rglob("*")))) == (0, [], before)
    assert all(found[check].startswith("[ok]") for check in ("config", "root", "watch", "write", "engine mine"))
    assert ("Swap guard" if sys.platform == "darwin" else "Full guard") in found["write"]
    assert all(name in found["engine mine"] for name in ("ENGINE_KEY", "EXTRA", "PATH"))
    assert "harnessd service install" in found["service"]
    printed = harness.run("doctor").text
    assert not any(word in printed for word in ("s3cret", "t0ken", "UNRELATED_KEY", "diagnosis"))


def test_a_bad_configuration_or_a_missing_root_is_a_finding(harness):
    shutil.rmtree(harness.root)
    code, found = examine(harness)
    assert (code, found["root"][:8], harness.root.exists()) == (1, "[failed]", False)
    harness.configure(watch={"quiet_second": 1})
    code, found = examine(harness)
    assert (code, "watch.quiet_seconds" in found["config"]) == (78, True)


def test_what_would_keep_drafts_waiting_is_named(harness, monkeypatch, tmp_path):
    harness.engine(command=["no-such-engine"])
    harness.configure(hooks={"before_write": ["no-such-hook"]}, limits={"calls_per_day": 0})
    harness.theme(header="privacy: local")
    harness.write(".agents/harnessd/writer", '{"id": "other", "name": "laptop", "format": 1}')
    (tmp_path / "limit").write_text("4\n")
    monkeypatch.setattr("harnessd.operations.doctor.root.WATCH_LIMIT_FILE", tmp_path / "limit")

    code, found = examine(harness, "--probe")

    wanted = {
        "engine mine": "no program 'no-such-engine'",
        "hook before_write": "no-such-hook",
        "privacy": "[privacy]",
        "writer": "harnessd claim",
        "watch": "sysctl fs.inotify.max_user_watches=",
        "budget": "calls_per_day",
        "probe": "No call was made",
    }
    assert code == 1
    assert {check: words for check, words in wanted.items() if words not in found[check]} == {}


def test_a_weaker_guard_is_called_so(harness, monkeypatch):
    def refuse(_file):
        raise NoExclusiveAccessError

    monkeypatch.setattr("harnessd.commit.own_files.exclusive", refuse)
    monkeypatch.setattr("harnessd.commit.own_files.can_exchange", lambda _folder: False)
    assert "[warning] Weak guard: on this file system" in examine(harness)[1]["write"]
    monkeypatch.setattr("harnessd.operations.doctor.root.remote_kind", lambda _folder: "nfs4")
    assert "[warning] Weak guard: on nfs4" in examine(harness)[1]["write"]


@pytest.mark.parametrize(
    ("answer", "finding"),
    [
        ((), "[ok]"),
        (({"print": "Sure!"},), "[failed] The engine 'mine' answered, but"),
        (({"entries": []},), "[warning]"),
        (({"exit": 1, "stderr": "Please log in"},), "It said: Please log in"),
        (({"exit": 9},), "(exit code 9)"),
    ],
)
def test_the_probe_makes_one_counted_call_with_nothing_of_the_notes(harness, answer, finding):
    engine = harness.engine()
    engine.answers(*answer)
    harness.theme("quetzal", context="- quetzal", incoming="quetzal")
    probe = examine(harness, "--probe")[1]["probe"]
    assert (finding in probe, "--probe" in probe) == (True, False)
    assert (len(engine.requests()), harness.run("status", "--json").json["today"]["calls"]) == (1, 1)
    assert "quetzal" not in engine.heard()


@posix_only
def test_an_engine_is_sought_as_the_service_would_seek_it(harness, install, monkeypatch, tmp_path):
    for name, text in (("mine", "#!/usr/bin/env my-node\n"), ("my-node", '#!/bin/sh\necho \'{"noise": ["b1"]}\'\n')):
        program = tmp_path / f"has-{name}" / name
        program.parent.mkdir()
        program.write_text(text)
        program.chmod(0o755)
    harness.engine(command=["mine"])
    install()
    for name in ("mine", "my-node"):
        monkeypatch.setenv("PATH", str(tmp_path / f"has-{name}"), prepend=os.pathsep)
        code, found = examine(harness, "--probe")
        assert (code, found["probe"][:8]) == (1, "[failed]")
        assert f"The service finds no program '{name}'" in found["engine mine"]
        install()
    assert "service install` again" in found["engine mine"]
    monkeypatch.setenv("PATH", os.defpath)
    assert examine(harness, "--probe")[0] == 0


def test_a_key_that_only_the_shell_has_is_missed(harness, install, monkeypatch):
    table = {"kind": "openai", "base_url": "http://engine.invalid/v1", "model": "m", "api_key_env": "MY_KEY"}
    harness.configure(engines={"api": table})
    monkeypatch.setenv("MY_KEY", "s3cret")
    install()
    code, found = examine(harness)
    assert (code, "--keep-env MY_KEY" in found["engine api"]) == (1, True)
    install("--keep-env", "MY_KEY")
    assert examine(harness)[0] == 0
    harness.configure(engines={"api": table | {"api_key_env": "sk_live_pasted"}})
    assert "pasted" not in harness.run("doctor").text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "no engine can verify them"),
        ({"tasks": ["distill", "verify"], "verify": "never"}, "never"),
        ({"verify_with": "checker"}, None),
        ({"verify_with": "checker", "privacy": "local"}, "in `local` themes"),
    ],
)
def test_it_says_when_rewordings_go_unchecked(harness, settings, cause):
    harness.engine("checker", tasks=["verify"])
    harness.engine(**settings)
    harness.theme(header="privacy: local")
    finding = examine(harness)[1].get("verify mine")
    assert finding is None if cause is None else "rewordings go unchecked" in finding and cause in finding
