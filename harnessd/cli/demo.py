"""`demo`: the real daemon on a small root in a temporary folder."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from harnessd.cli.output import say
from harnessd.cli.status_text import status_lines
from harnessd.cli.web import announce, web_options
from harnessd.config.file import Flags
from harnessd.config.load import Config, load_config
from harnessd.control.client import NoDaemonError, call
from harnessd.control.protocol import read_endpoint
from harnessd.errors import HarnessError, UsageError
from harnessd.system.process import own_command

_PATIENCE_SECONDS = 60
_NOTES = {
    "renovation": "---\nstatus: active\n---\n# renovation\n\n## Actions\n- [ ] Send the permit application.\n\n"
    "## Context\n- Two-bedroom flat, kitchen first.\n\n## Ideas\n\n## Incoming\n",
    "potager": "---\nstatus: area\n---\n# potager\n\n## À faire\n\n## Contexte\n- Quatre carrés, plein sud.\n\n"
    "## Idées\n\n## À trier\n",
}
_DRAFTS = (
    "\ncall the plumber about the boiler before Friday\n"
    "\ndecided: oak for the worktop, €1,200\n"
    "\nidea: reuse the old boards as shelves\n"
    "\n@potager idée : un récupérateur d'eau sous la gouttière\n"
)


@click.command("demo")
@click.option("--web", is_flag=True, help="Open the web page on made-up notes, until Ctrl-C.")
@web_options
def demo_command(web: bool, port: int, no_browser: bool) -> None:
    """Watch a few drafts being filed, in a temporary folder."""
    if (port or no_browser) and not web:
        raise UsageError("--port and --no-browser go with --web.")
    desktop = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="harnessd-demo-", ignore_cleanup_errors=True) as scratch:
        config = _make_root(Path(scratch).resolve())
        if web:
            _browse(config, port, no_browser, desktop)
        else:
            for name, text in _NOTES.items():
                (config.root / name).mkdir()
                (config.root / name / f"{name}.md").write_bytes(text.encode())
            with _daemon(config):
                _play(config)
    say("\nThe demo's folder is removed. To start on your own notes: harnessd init FOLDER", "bold")


@contextmanager
def _daemon(config: Config) -> Iterator[None]:
    with subprocess.Popen(own_command(config, "run"), stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
        try:
            _await(config, lambda report: report["daemon"]["state"] == "watching")
            endpoint = read_endpoint(config.places.endpoint_file)
            yield
            # Ctrl-C has reached it too.
            with suppress(NoDaemonError):
                call(config.places.endpoint_file, "stop")
            daemon.wait(_PATIENCE_SECONDS)
            if endpoint and not endpoint.token:
                # If its path was too long, the socket got a folder outside the demo's.
                with suppress(OSError):
                    Path(endpoint.socket).parent.rmdir()
        finally:
            daemon.kill()


def _browse(config: Config, port: int, no_browser: bool, desktop: dict[str, str]) -> None:
    from harnessd.cli.demo_root import fill_with_notes
    from harnessd.web.server import serve

    fill_with_notes(config)
    (config.root / "3-areas" / "garden" / ".garden.md.swp").write_bytes(_swap_header())
    with _daemon(config):
        serve(config, port, announce, opens_browser=not no_browser, desktop=desktop, is_demo=True)


def _make_root(scratch: Path) -> Config:
    from harnessd.operations.scaffold import make_root
    from harnessd.workspace import Workspace

    # The demo leaves nothing in the person's own folders.
    os.environ.pop("HARNESSD_ROOT", None)
    for variable in ("XDG_STATE_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA", "HOME"):
        os.environ[variable] = str(scratch)
    file = scratch / "config.toml"
    file.write_text('root = "harness"\n[watch]\nquiet_seconds = 1\n', "utf-8")
    config = load_config(Flags(str(file)))
    make_root(Workspace(config))
    return config


def _play(config: Config) -> None:
    note = config.root / "renovation" / "renovation.md"
    say("1. The daemon is watching. The note is open (here, a Vim swap file says so), and gets four drafts.", "bold")
    swap = note.with_name(f".{note.name}.swp")
    swap.write_bytes(_swap_header())
    with note.open("ab") as stream:
        stream.write(_DRAFTS.encode())
    _show(config, note)

    say("\n2. Nothing is written to an open note. `harnessd status` says:", "bold")
    _show_status(_await(config, lambda report: any(entry["state"] == "held" for entry in report["notes"])))

    say("\n3. The editor closes, and the drafts are filed by the offline engine.", "bold")
    swap.unlink()
    report = _await(config, lambda report: len(report["daemon"]["passes"]) == len(_NOTES) and not report["notes"])
    _show(config, note)
    _show(config, config.root / "potager" / "potager.md")
    _show_status(report)

    say("\n4. Each original is in the trash, word for word.", "bold")
    _show(config, config.root / "9-trash" / "trash.md")


def _swap_header() -> bytes:
    from harnessd.system.machine import host_name

    return (
        b"b0VIM 9.0".ljust(24, b"\0") + os.getpid().to_bytes(44, "little") + host_name().encode()[:39].ljust(956, b"\0")
    )


def _await(config: Config, is_reached: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(NoDaemonError):
            report: dict[str, Any] = call(config.places.endpoint_file, "status")
            if is_reached(report):
                return report
        time.sleep(0.1)
    raise HarnessError("The demo's daemon did not get there in time.", "Run `harnessd doctor`.")


def _show(config: Config, file: Path) -> None:
    say(f"\n   {file.relative_to(config.root).as_posix()}", "info")
    for line in file.read_text("utf-8").splitlines():
        say(f"   | {line}".rstrip())


def _show_status(report: dict[str, Any]) -> None:
    say()
    for text, tone in status_lines(report, passes=len(_NOTES)):
        say(f"   {text}", tone)
