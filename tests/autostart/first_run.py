"""A newcomer's first run of an installed copy, in the working directory: `python first_run.py PROGRAM`.

It imports nothing of harnessd, and speaks to the socket as any other program would.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

# The second is unmarked, so filing it takes the offline engine's weights and cues.
DRAFTS = ("todo: order the tulip bulbs", "Call the plumber about the leak tomorrow")


def await_true(probe, what):
    deadline = time.monotonic() + 30
    while not (result := probe()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.1)
    return result


def ask_status(address):
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(address)
        channel.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "status"}\n')
        return json.loads(channel.makefile("rb").readline())["result"]


def main(program):
    home = Path("home").resolve()
    home.mkdir()
    options = {"env": {"HOME": str(home), "PATH": os.defpath}, "cwd": home, "stdin": subprocess.DEVNULL}

    def harnessd(*words, codes=(0,)):
        done = subprocess.run([program, *words], capture_output=True, text=True, **options)
        assert done.returncode in codes, f"{words}: {done.stdout}{done.stderr}"
        return done.stdout

    assert "service" in harnessd("--help")
    config = Path(json.loads(harnessd("init", "notes", "--json"))["config"])
    config.write_text(config.read_text() + "\n[watch]\nquiet_seconds = 0.2\n")
    harnessd("new", "garden")
    note = home / "notes" / "garden" / "garden.md"
    assert (home / "notes" / "AGENTS.md").stat().st_size

    daemon = subprocess.Popen([program, "run"], stderr=subprocess.DEVNULL, **options)
    try:
        found = await_true(lambda: json.loads(harnessd("status", "--json", codes=(0, 3)))["daemon"], "a daemon")
        with note.open("a") as stream:
            stream.write("\n\n".join(DRAFTS) + "\n")
        await_true(lambda: not note.read_text().partition("## Incoming")[2].strip(), "an empty Incoming")
        assert all(words in note.read_text() for words in ("- [ ] order the tulip bulbs", DRAFTS[1]))
        assert all(draft in (home / "notes" / "9-trash" / "trash.md").read_text() for draft in DRAFTS)
        status = ask_status(found["socket"])
        assert (status["daemon"]["pid"], status["daemon"]["state"], status["themes"]) == (daemon.pid, "watching", 1)
        harnessd("doctor", "--probe")
        harnessd("stop")
        assert daemon.wait(30) == 0
    finally:
        daemon.kill()


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
