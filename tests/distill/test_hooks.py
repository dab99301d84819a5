"""The `before_write` hook; and that neither it nor an engine can start a pass."""

import json
import shutil
import subprocess

import pytest

from tests.engines.fakes import program, python
from tests.engines.simulation import MINUTE, Simulation
from tests.kit.harness import eventually, incoming, read

DRAFT = "the soil is clay"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_snapshot_holds_the_note_as_it_was_before_the_pass(harness):
    def git(*words):
        return subprocess.run(["git", *words], cwd=harness.root, check=True, capture_output=True).stdout.decode()

    harness.engine()
    before = read(note := harness.theme(incoming=DRAFT))
    git("init")
    for key, value in (("user.name", "test"), ("user.email", "test@example.org"), ("core.autocrlf", "false")):
        git("config", key, value)
    # The recipe of docs/configuration.md.
    snapshot = "!git add -A && git commit -q --allow-empty -m Snapshot"
    harness.configure(hooks={"before_write": ["git", "-c", f"alias.snapshot={snapshot}", "snapshot"]})

    assert [harness.run("distill").code for _ in range(2)] == [0, 0]

    assert (git("show", "HEAD:garden/garden.md"), incoming(note)) == (before, "")
    assert git("rev-list", "--count", "HEAD").strip() == "1"


def test_a_relative_hook_is_found_from_the_root_and_a_dry_run_does_not_run_it(harness):
    ran = harness.base / "ran"
    script = program(harness.root, "snapshot", f"open({str(ran)!r}, 'w')")
    harness.configure(hooks={"before_write": [f"./{script.name}"]})
    harness.theme(incoming="todo: dig")
    assert (harness.run("distill", "--dry-run").code, ran.exists()) == (0, False)
    assert (harness.run("distill").code, ran.exists()) == (0, True)


@pytest.mark.parametrize(
    ("hook", "cause"), [(python("sys.exit(4)"), "exit code 4"), (["no-such-program-here"], "no such program")]
)
def test_a_failing_hook_holds_the_pass_and_nothing_is_written(harness, hook, cause):
    harness.configure(hooks={"before_write": hook})
    harness.theme(incoming="todo: dig")
    before = harness.snapshot()
    result = harness.run("distill")
    assert (result.code, harness.snapshot(), harness.status("garden")["reason"]) == (75, before, "hook-failed")
    assert cause in result.out


def test_the_daemon_tries_the_hook_again_without_paying_for_the_plan_again(harness):
    engine, mended = harness.engine(), harness.base / "mended"
    harness.configure(hooks={"before_write": python("sys.exit(not os.path.exists(sys.argv[1]))", mended)})
    note = harness.theme(incoming=DRAFT)
    daemon = Simulation(harness).run(MINUTE)
    assert (daemon.note("garden")["reason"], len(daemon.passes)) == ("hook-failed", 3)
    mended.touch()
    daemon.run(2 * MINUTE)
    assert (incoming(note), len(engine.requests())) == ("", 1)


def test_what_is_typed_while_the_hook_runs_is_kept(harness):
    note, once = harness.theme(incoming="todo: dig"), harness.base / "once"
    typing = (
        "os.path.exists(sys.argv[2]) or (open(sys.argv[1], 'ab').write(b'\\nlate words\\n'), os.mkdir(sys.argv[2]))"
    )
    harness.configure(hooks={"before_write": python(typing, note, once)})
    harness.run("distill")
    assert incoming(note) == "late words"


def calling_harnessd(harness, *commands):
    """A program that runs these commands as an engine or a hook would, and records how each ended."""
    results = harness.base / "results.json"
    code = (
        "import subprocess\n"
        "done = [subprocess.run(command, capture_output=True, text=True) for command in json.loads(sys.argv[1])]\n"
        "json.dump([(each.returncode, each.stderr) for each in done], open(sys.argv[2], 'w'))\n"
        "print(json.dumps({'stays': [{'block': 'b1'}]}))"
    )
    return python(code, json.dumps([harness.command(*words) for words in commands]), results), results


def assert_all_refused(results, count):
    endings = json.loads(results.read_bytes())
    assert [(code, "cannot be run by an engine" in said) for code, said in endings] == [(2, True)] * count, endings


def test_an_engine_that_calls_harnessd_cannot_start_a_pass(harness):
    commands = [("distill", "other"), ("run",), ("capture", "other", "more"), ("prune", "other")]
    command, results = calling_harnessd(harness, *commands)
    harness.engine(command=command)
    harness.theme(incoming=DRAFT)
    harness.theme("other", header="harnessd-engine: builtin", incoming="todo: dig")
    before = harness.snapshot()

    assert harness.run("distill", "garden").code == 0

    assert_all_refused(results, len(commands))
    assert harness.snapshot() == before


def test_an_engine_cannot_have_a_paused_daemon_start_one_either(harness):
    command, results = calling_harnessd(harness, ("resume",))
    harness.engine(command=command)
    harness.run("pause")
    harness.theme(incoming=DRAFT)
    daemon = harness.daemon()

    daemon.call("distill", names=["garden"])
    eventually(lambda: daemon.note("garden").get("reason") == "needs-human")

    assert_all_refused(results, 1)
    assert daemon.state() == "paused"


def test_a_hook_that_calls_harnessd_is_refused_rather_than_left_waiting_for_the_lock(harness):
    command, results = calling_harnessd(harness, ("distill",))
    harness.configure(hooks={"before_write": command})
    note = harness.theme(incoming="todo: dig")
    assert (harness.run("distill").code, incoming(note)) == (0, "")
    assert_all_refused(results, 1)
