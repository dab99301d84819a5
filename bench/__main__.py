"""`python -m bench [NAME…]` prints a Markdown table row for each figure."""

import os
import sys
import tempfile
from pathlib import Path

from bench import commands, daemon, history, limits, passes, peers, web, year
from bench.roots import Roots

BENCHMARKS = {
    "start": peers.start,
    "vault": peers.vault,
    "idle": peers.idle,
    "socket": daemon.socket_and_memory,
    "latency": daemon.latency,
    "burst": daemon.burst,
    "neighbour": daemon.neighbour,
    "status": commands.status,
    "jot": commands.jot,
    "reports": commands.reports,
    "countercheck": commands.countercheck,
    "review": history.review,
    "trash": passes.large_trash,
    "growth": passes.growth,
    "web": web.pages,
    "limits": limits.refusals,
    "year": year.year,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose among {', '.join(BENCHMARKS)}.")
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        for variable in [name for name in os.environ if name.startswith(("XDG_", "HARNESSD_", "DBUS_"))]:
            del os.environ[variable]
        os.environ["HOME"] = scratch
        # Installed programs run from compiled files.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        roots = Roots(Path(scratch))
        print("| Measure | harnessd | Beside it |\n|---|---|---|")
        for name in names or BENCHMARKS:
            for row in BENCHMARKS[name](roots):
                print(f"| {' | '.join(row)} |", flush=True)


main(sys.argv[1:])
