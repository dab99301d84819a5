"""`harnessd` with no command."""

from harnessd.cli.output import say, table
from harnessd.cli.status_text import fetch_status
from harnessd.config.file import Flags
from harnessd.reports.overview import Fact, Step, overview


def show_overview(flags: Flags) -> None:
    found = list(overview(flags, fetch_status))
    for fact in (each for each in found if isinstance(each, Fact)):
        say(fact.text, "warn" if fact.needs_attention else "plain")
    steps = [*(each for each in found if isinstance(each, Step)), Step("--help", "List every command.")]
    say("\nNext:", "bold")
    table([(f"  harnessd {step.command}", step.purpose) for step in steps], has_header=False)
