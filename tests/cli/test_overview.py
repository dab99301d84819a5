"""`harnessd` with no command says where things stand, and what to do next."""

import re

from tests.kit.harness import eventually, run_cli


def steps(done):
    assert (done.code, done.err) == (0, "")
    return re.findall(r"^  harnessd ([a-z]+)", done.out, re.MULTILINE)


def test_it_leads_from_nothing_to_a_filed_draft(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert steps(run_cli()) == ["init", "demo"]
    run_cli("init", "notes")
    assert steps(run_cli()) == ["track", "new"]
    run_cli("new", "garden"), run_cli("jot", "@garden todo: dig")
    assert steps(run_cli()) == ["service", "distill"]
    run_cli("distill"), run_cli("pause")
    assert steps(run_cli()) == ["service", "resume", "jot", "web"]


def test_it_tells_what_a_daemon_leaves_to_the_person(harness):
    harness.theme()
    daemon = harness.daemon()
    assert steps(done := harness.run()) == ["jot", "web"]
    assert "The daemon is running.\nEvery draft is filed." in done.out

    harness.write("roof/roof.md.lock", "")
    harness.theme("roof", incoming="todo: tile"), harness.theme(incoming="what was that about")
    eventually(lambda: [daemon.note(name).get("state") for name in ("roof", "garden")] == ["held", "waiting"])
    daemon.call("pause")

    assert steps(done := harness.run()) == ["resume", "waiting", "status"]
    assert all(words in done.out for words in ("is paused", "roof.md.lock", "1 draft waits for you"))


def test_a_broken_set_up_is_told_and_is_no_failure(harness):
    for settings, words in (({"root": str(harness.base / "gone")}, "gone"), ({"egnine": "builtin"}, "egnine")):
        harness.configure(**settings)
        assert (steps(done := harness.run()), words in done.out) == (["doctor"], True)


def test_a_word_that_people_try_leads_to_the_command():
    assert "Did you mean 'jot'?" in run_cli("add", "milk").err
