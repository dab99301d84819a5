"""Shares with their intervals, and the table that both scripts print."""

from collections.abc import Sequence
from typing import NamedTuple

from harnessd.note.model import SECTIONS
from training.corpus import LANGUAGES

_Z_95 = 1.96


class Outcome(NamedTuple):
    language: str
    label: str
    # None for a block left in place.
    filed_in: str | None


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    if not total:
        return 0.0, 1.0
    centre = count + _Z_95**2 / 2
    spread = _Z_95 * (count * (total - count) / total + _Z_95**2 / 4) ** 0.5
    return max(0.0, (centre - spread) / (total + _Z_95**2)), (centre + spread) / (total + _Z_95**2)


def share(count: int, total: int) -> str:
    low, high = interval(count, total)
    return f"{count}/{total} = {count / total:.1%} ({low:.0%} to {high:.0%})" if total else "none"


def report(outcomes: Sequence[Outcome]) -> str:
    real = [outcome for outcome in outcomes if outcome.label in SECTIONS]
    groups = {language: [outcome for outcome in real if outcome.language == language] for language in LANGUAGES}
    groups["all"] = real
    lines = [f"{'real blocks':14}{'filed':34}right, of those filed"]
    for name, group in groups.items():
        filed = [outcome for outcome in group if outcome.filed_in]
        right = sum(outcome.filed_in == outcome.label for outcome in filed)
        lines.append(f"{name:14}{share(len(filed), len(group)):34}{share(right, len(filed))}")
    to_leave = {
        "filler and chatter": [one for one in outcomes if one.label not in SECTIONS and one.language in LANGUAGES],
        "other languages and gibberish": [one for one in outcomes if one.language not in LANGUAGES],
    }
    lines += [
        f"{name} left alone: {share(sum(not outcome.filed_in for outcome in group), len(group))}"
        for name, group in to_leave.items()
    ]
    return "\n".join(lines)
