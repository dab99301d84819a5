"""How soon input past a limit is refused."""

import socket
from collections.abc import Callable
from contextlib import suppress

from bench.roots import Roots, append
from bench.timing import Rows, daemon_on, ms, run_once, timed
from harnessd.control.protocol import read_endpoint
from harnessd.errors import Exit

_NOTES: dict[str, Callable[[], str]] = {
    "A note of 200 MB": lambda: "---\nstatus: active\n---\n## Incoming\n" + "word " * 40_000_000,
    "A header of 10 MB": lambda: "---\nstatus: active\n" + "key: value\n" * 1_000_000 + "---\n## Incoming\n",
    "A header nested 30,000 deep": lambda: f"---\nstatus: active\nkey: {'[' * 30_000}\n---\n## Incoming\n",
}


def refusals(roots: Roots) -> Rows:
    for label, text in _NOTES.items():
        root = roots.fresh(1)
        root.notes[0].write_text(text())
        yield label, str(run_once(root.command("distill"), [Exit.HELD])), ""
    root = roots.fresh(1)
    append(root.notes[0], "a draft\n")
    root.configure(engine="endless", engines={"endless": {"kind": "command", "command": ["yes"]}})
    yield "An engine that never stops printing", str(run_once(root.command("distill"), [Exit.FAILED])), ""
    root = roots.fresh(1)
    with daemon_on(root) as running, socket.socket(socket.AF_UNIX) as channel:
        endpoint = read_endpoint(root.config.places.endpoint_file)
        channel.connect(endpoint.socket if endpoint else "")

        def send_until_refused() -> None:
            with suppress(ConnectionError):
                while True:
                    channel.sendall(b"x" * 65536)

        yield "An endless line on the socket", f"{ms(timed(send_until_refused))}, {running.mib:.0f} MiB", ""
