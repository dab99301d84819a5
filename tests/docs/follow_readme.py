"""Types the README's commands as a newcomer with an Obsidian vault would: `python follow_readme.py FOLDER [WHEEL]`.

FOLDER holds the README, and the install line is typed there. The home is made in the working directory.
It imports nothing of harnessd.
"""

import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

NOTE = "Home/Kitchen.md"
VAULT = {
    ".obsidian/app.json": "{}",
    "Daily/2026-04-02.md": "## Incoming\nThis note has not opted in.\n",
    "Home/Garden.md": "The herbs are for the [[Kitchen]].\n",
    NOTE: "---\ntags: [home]\n---\n# Kitchen\n\n## Tasks\n- [ ] paint\n\n## Notes\nIt faces the [[Garden]].\n",
}


def await_true(probe, what):
    deadline = time.monotonic() + 30
    while not (result := probe()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.1)
    return result


@contextmanager
def typed(line, folder, variables):
    """Its input is a terminal, on which any question is answered with yes."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    process = subprocess.Popen(
        ["bash", "-c", f"exec {line}"],
        cwd=folder,
        env=variables,
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell's background job ignores Ctrl-C, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield process
        said = process.communicate(timeout=300)[0]
        assert process.returncode == 0, f"{line}\nexited with {process.returncode}:\n{said}"
    finally:
        process.kill()
        os.close(keyboard)
        os.close(terminal)


def run(line, folder, variables):
    with typed(line, folder, variables):
        pass


def history_as_shown(address):
    """The words of the page that the link History leads to."""
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    site = address.partition("/?")[0]
    browser.open(address, timeout=30).close()
    assert 'href="/history"' in browser.open(site, timeout=30).read().decode()
    return " ".join(re.sub(r"<[^>]*>", "", browser.open(f"{site}/history", timeout=30).read().decode()).split())


def main(folder, wheel=None):
    section = (Path(folder) / "README.md").read_text("utf-8").partition("\n## Use it on your notes\n")[2]
    blocks = re.findall(r"^```sh\n(.*?)^```", section.partition("\n## ")[0], re.MULTILINE | re.DOTALL)
    (install,), (*steps, web), (daemon,) = (block.splitlines() for block in blocks)
    (jot,) = (line for line in steps if line.startswith("harnessd jot "))
    jotting = shlex.split(jot, comments=True)[-1].partition(" ")[2]

    home = Path("home").resolve()
    vault, programs = home / "vault", home / ".local/bin"
    for name, text in VAULT.items():
        (vault / name).parent.mkdir(parents=True, exist_ok=True)
        (vault / name).write_text(text)

    # uv keeps its own cache and settings, and only installs into the new home.
    places = {"UV_TOOL_DIR": str(home / "tools"), "UV_TOOL_BIN_DIR": str(programs), "UV_PYTHON": sys.executable}
    run(install.replace(".", wheel, 1) if wheel else install, folder, os.environ | places)
    subprocess.run([home / "tools/harnessd-notes/bin/python", "-c", "import acp, mammoth, mcp, pypdf"], check=True)

    variables = {"HOME": str(home), "PATH": f"{programs}:{os.defpath}"}
    for line in steps:
        run(line, home, variables)
    assert f"## Tasks\n- [ ] paint\n- [ ] {jotting}\n" in (vault / NOTE).read_text()

    with typed(web, home, variables) as server:
        shown = history_as_shown(server.stdout.readline().strip())
        assert all(words in shown for words in (jotting, "Kitchen", "Undo")), shown
        server.send_signal(signal.SIGINT)

    # The one departure from the README: nobody waits two minutes.
    with (home / ".config/harnessd/config.toml").open("a") as stream:
        stream.write("\n[watch]\nquiet_seconds = 0.2\n")
    with typed(daemon, home, variables) as process:
        with (vault / NOTE).open("a") as stream:
            stream.write("todo: order the tiles\n")
        await_true(lambda: "- [ ] order the tiles\n" in (vault / NOTE).read_text(), "the daemon's filing")
        process.send_signal(signal.SIGINT)

    assert [name for name, text in VAULT.items() if (vault / name).read_text() != text] == [NOTE]


if __name__ == "__main__":
    main(*sys.argv[1:])
