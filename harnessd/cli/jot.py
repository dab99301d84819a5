"""A jotting handed to the running daemon, which has loaded what `jot` would spend most of its time loading."""

from typing import Any

from harnessd.cli.output import emit, say
from harnessd.config.file import Flags, named_root, read_document
from harnessd.config.places import Places
from harnessd.control.client import call
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.errors import HarnessError

_ALIVE_SECONDS = 0.5
# The person's hook may take this long.
_JOT_SECONDS = 660


def jot_through_daemon(flags: Flags, text: str, *, as_json: bool) -> bool:
    """False if the text may not have been kept, and must be jotted by this process."""
    try:
        refuse_inside_engine()
        file, document = read_document(flags)
        in_file = document.get("root")
        if (named := named_root(flags, in_file if isinstance(in_file, str) else None, file)) is None:
            return False
        endpoint = Places(named[0]).endpoint_file
        # One that is frozen would jot it too when it wakes.
        if call(endpoint, "status", timeout=_ALIVE_SECONDS)["daemon"]["state"] == "starting":
            return False
        answer = call(endpoint, "jot", {"text": text, "config": str(file)}, timeout=_JOT_SECONDS)
    except HarnessError:
        return False
    show_captured(answer, tuple(answer.get("remarks", ())), as_json=as_json)
    return True


def show_captured(report: dict[str, Any], remarks: tuple[str, ...], *, as_json: bool) -> None:
    if as_json:
        state = "spooled" if report["spooled"] else "captured"
        emit({key: report[key] for key in ("name", "path", "reason")} | {"state": state, "remarks": remarks})
        return
    if report["spooled"]:
        say(f"Kept for later, as {report['name']} cannot be written just now. {report['detail']}", "warn")
        say("Once it can, the daemon adds the text. So does `harnessd distill`.")
    else:
        say(f"Added to {report['path'] if report['kind'] == 'source' else report['name']}.")
    for remark in remarks:
        say(remark, "info")
