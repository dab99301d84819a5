"""What the engines have been asked, and what it cost."""

from collections import defaultdict
from datetime import timedelta

from harnessd.plan.schema import PROTOCOL
from harnessd.reports.status import Report, spent_today
from harnessd.state.records import Usage
from harnessd.workspace import Workspace


def usage_report(workspace: Workspace, days: int) -> Report:
    since = (workspace.clock.now() - timedelta(days=days - 1)).date().isoformat()
    by_engine: defaultdict[str, list[Usage]] = defaultdict(list)
    for day, engines in workspace.state.usage.all().items():
        for name, usage in engines.items() if day >= since else ():
            by_engine[name].append(usage)
    engines_report = [_engine_entry(name, usages) for name, usages in sorted(by_engine.items())]
    return {"protocol": PROTOCOL, "since": since, "today": spent_today(workspace), "engines": engines_report}


def daily_usage(workspace: Workspace, days: int) -> list[Report]:
    """Of all engines together, for each day up to today."""
    today, by_day = workspace.clock.now().date(), workspace.state.usage.all()
    span = ((today - timedelta(back)).isoformat() for back in reversed(range(days)))
    usages = {day: by_day.get(day, {}).values() for day in span}
    return [
        {"day": day, "calls": sum(usage.calls for usage in found), "usd": sum(usage.usd for usage in found)}
        for day, found in usages.items()
    ]


def _engine_entry(name: str, usages: list[Usage]) -> Report:
    total = Usage(**{key: sum(getattr(usage, key) for usage in usages) for key in Usage.__struct_fields__})
    read = total.input_tokens + total.cached_tokens
    # With no prices set, only the whole cost is known, and the output's share of it is counted too.
    input_usd = total.input_usd or total.usd
    return {
        "name": name,
        "calls": total.calls,
        "input_tokens": total.input_tokens,
        "cached_tokens": total.cached_tokens,
        "output_tokens": total.output_tokens,
        "cache_hit_rate": round(total.cached_tokens / read, 4) if read else None,
        "usd": round(total.usd, 6),
        "usd_per_million_input": round(input_usd / read * 1e6, 4) if read and input_usd else None,
        "price_includes_output": bool(read and total.usd and not total.input_usd),
    }
