"""Reading the JSON an engine reports in, where any field may be missing or of another type."""

import json
import math
from collections.abc import Iterable

from msgspec.structs import replace

from harnessd.engines.contract import Spent

# The state cache stores counts as 64-bit integers.
_ABSURD = 1e12


class Report:
    """A JSON value. A missing or mistyped part reads as empty, so it can never pass for a completion marker."""

    def __init__(self, value: object = None) -> None:
        self.value = value

    def __getitem__(self, key: str) -> "Report":
        return Report(self.value.get(key) if isinstance(self.value, dict) else None)

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> float | None:
        if isinstance(self.value, bool) or not isinstance(self.value, int | float):
            return None
        return self.value if 0 <= self.value < _ABSURD else None

    @property
    def count(self) -> int:
        return int(self.number or 0)

    @property
    def members(self) -> list["Report"]:
        return [Report(member) for member in self.value] if isinstance(self.value, list) else []


def read_report(text: str | bytes) -> Report:
    try:
        return Report(json.loads(text))
    except (ValueError, RecursionError):
        return Report()


def read_events(output: str) -> list[Report]:
    """An object or a list of them on each line, banners skipped. Not `splitlines`: engines echo U+2028 unescaped."""
    lines = (read_report(line) for line in output.split("\n") if line.startswith(("{", "[")))
    return [event for line in lines for event in line.members or [line] if event]


def having(events: Iterable[Report], key: str, value: str) -> list[Report]:
    return [event for event in events if event[key].text == value]


def last(events: list[Report]) -> Report:
    return events[-1] if events else Report()


def with_thinking(spent: Spent, all_tokens: Report) -> Spent:
    """Gemini bills its thinking as output, and counts it only in the total."""
    unread = all_tokens.count - spent.input_tokens - spent.cached_tokens
    return replace(spent, output_tokens=max(spent.output_tokens, unread))


def total(requests: Iterable[Spent]) -> Spent:
    """An agent may make several requests in one run, and each is billed."""
    each = list(requests)
    costs = [spent.usd for spent in each if spent.usd is not None]
    return Spent(
        sum(spent.input_tokens for spent in each),
        sum(spent.cached_tokens for spent in each),
        sum(spent.output_tokens for spent in each),
        math.fsum(costs) if costs else None,
    )
