"""On a real terminal: colour, the live view, progress, completion, and text that tries to be a control code."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from harnessd.cli.group import SECTIONS
from tests.kit.harness import append, run_cli

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it takes a pseudo-terminal or a POSIX shell")
TRICKS = "\x1b]0;title\x07 \x9b2J \u202e [red]x[/red]"
COLOUR = re.compile(r"\x1b\[(?:\d+;)*[39][0-8][;m]")


def on_terminal(command, until=None, **variables):
    """All that it printed. Once `until` is true of that, it gets Ctrl-C."""
    import pty

    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "200", "LINES": "50", "PYTHONUTF8": "1"} | variables
    shown = b""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=variables) as child:
        os.close(theirs)
        with suppress(OSError), ExitStack() as ending:
            # If the test times out, it must not then wait for the command for ever.
            ending.callback(child.kill)
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
                if until and until(shown.decode(errors="replace")):
                    child.send_signal(signal.SIGTERM if is_sigint_ignored() else signal.SIGINT)
                    until = None
    os.close(ours)
    return shown.decode()


def is_sigint_ignored():
    """As it is for a job that a script put in the background, and so for its children."""
    return signal.getsignal(signal.SIGINT) == signal.SIG_IGN


def is_inert(shown):
    return not re.search("\x1b]|[\x07\x9b\u202e]", shown)


def test_help_lists_every_command_under_its_purpose_on_one_line(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = run_cli("--help").out
    assert re.findall(r"^  (\S+)  +\w", shown, re.MULTILINE)[:6] == [
        "jot",
        "status",
        "waiting",
        "history",
        "undo",
        "web",
    ]
    for title, names in SECTIONS.items():
        section = shown.partition(f"{title}:\n")[2].partition("\n\n")[0]
        assert re.findall(r"^  (\S+) +\w.*\w\.$", section, re.MULTILINE) == list(names)


@pytest.mark.parametrize(
    "words",
    ["distill --dry-run", "list", "actions", "show garden", "search dig", "brief garden", "blocks garden"],
)
def test_a_notes_text_is_printed_as_text(harness, words):
    parts = {"actions": "- [ ] dig", "context": "- dig", "incoming": "todo: dig"}
    harness.theme(**{part: f"{text} [[a{TRICKS}]] {TRICKS}" for part, text in parts.items()})
    done = harness.run(*words.split())
    assert (done.code, "garden" in done.out or "title" in done.out, is_inert(done.text)) == (0, True, True)


@posix_only
def test_colour_and_progress_are_for_terminals_and_no_color_is_respected(harness):
    harness.engine().answers({"sleep": 0.3, "entries": [{"section": "ideas", "text": "dig", "blocks": ["b1"]}]})
    harness.theme(incoming="dig")
    command = harness.command("distill", "--dry-run")
    coloured, plain = on_terminal(command), on_terminal(command, NO_COLOR="1")
    piped = subprocess.run(command, capture_output=True, text=True)
    assert "Filing" in coloured
    assert "\x1b[32m+- dig" in coloured
    assert ("+- dig" in plain, COLOUR.search(plain)) == (True, None)
    assert ("+- dig" in piped.stdout, "\x1b" in piped.stdout, piped.stderr) == (True, False, "")


@posix_only
def test_the_live_view_follows_the_daemon_and_shows_a_name_as_text(harness):
    note = harness.theme(TRICKS.replace("/", ""))
    note.with_name("loose.md").write_text("text")
    harness.theme("roof", incoming="todo: tile", header="harnessd: manual")
    daemon, drafts = harness.daemon(), ["todo: dig\n"]

    def until(shown):
        if "Today" in shown and drafts:
            append(note, drafts.pop())
        return "Filed" in shown

    shown = on_terminal(harness.command("status", "--watch"), until)

    assert all(words in shown for words in ("roof: filed when you ask", "[red]x[red]", "0 of 200 engine calls"))
    assert "Traceback" not in shown
    reports = [shown, daemon.log.read_text("utf-8"), *(harness.run(word).text for word in ("status", "logs", "check"))]
    assert [("title" in report, is_inert(report)) for report in reports] == [(True, True)] * 5


@posix_only
@pytest.mark.skipif(not shutil.which("bash") or sys.platform == "darwin", reason="it takes bash 4.4")
def test_bash_completes_commands_and_theme_names(harness, tmp_path):
    for name in ("garden", "garage door", "roof"):
        harness.theme(name)
    program = tmp_path / "harnessd"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m harnessd "$@"\n')
    program.chmod(0o755)
    script = run_cli("completion", "bash").out + (
        '\nfor line in "harnessd dis" "harnessd distill ga"; do COMP_WORDS=($line); COMPREPLY=()\n'
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _harnessd_completion harnessd; printf "%s\\n" "${COMPREPLY[@]}"; done'
    )
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HARNESSD_ROOT": str(harness.root)}
    offered = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=variables).stdout
    assert [shlex.split(word) for word in offered.splitlines()] == [["distill"], ["garage door"], ["garden"]]
