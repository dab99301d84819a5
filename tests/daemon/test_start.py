"""A start with warm state looks at less than the whole root, and must still miss nothing."""

import subprocess
import sys

from tests.engines.simulation import MINUTE, Simulation
from tests.kit.harness import incoming


def test_what_was_added_while_no_daemon_ran_is_found(harness):
    harness.theme("shed")
    harness.write("garden/plan.txt", "beds")
    note = harness.write("Home/Boat.md", "# Boat\n")
    daemon = Simulation(harness).run()

    harness.theme("garden")
    note.write_text("---\nharnessd: true\n---\n## Actions\n\n## Incoming\ntodo: scrape the hull\n")
    daemon.restart()
    daemon.controller.step()
    assert "garden" in daemon.controller.tracker.tree.themes

    daemon.run(5 * MINUTE)
    assert incoming(note) == "" and "- [ ] scrape the hull" in note.read_text()


def test_the_daemon_starts_without_the_parser_the_gateway_or_click():
    code = "import sys, harnessd.cli.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "harnessd.daemon.loop" in loaded
    assert not {"harnessd.note.parse", "harnessd.note.secrets", "harnessd.engines.gateway", "click"} & set(loaded)
