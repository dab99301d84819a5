"""`doctor`: is everything in place, and if not, what to do."""

from collections.abc import Iterator

import click

from harnessd.cli.output import Tone, emit, say
from harnessd.cli.session import Session, with_session
from harnessd.errors import ConfigError, Exit
from harnessd.operations.doctor.diagnosis import Diagnosis, failed

_MARKS: dict[str, tuple[str, Tone]] = {"ok": ("ok  ", "plain"), "warning": ("warn", "warn"), "failed": ("FAIL", "bad")}


@click.command("doctor")
@click.option("--probe", is_flag=True, help="Also make one real call to the engine, with a made-up draft.")
@with_session
def doctor_command(session: Session, probe: bool) -> int:
    """Check the set-up, and say how to mend what is wrong."""
    found = []
    for each in _examine(session, probe):
        found.append(each)
        if not session.as_json:
            mark, tone = _MARKS[each.verdict]
            say(f"{mark}  {each.check}: {each.detail}", tone)
            if each.remedy:
                say(f"      {each.remedy}")
    failures = {each.check for each in found if each.verdict == "failed"}
    if session.as_json:
        emit({"ok": not failures, "checks": [each._asdict() for each in found]})
    return Exit.CONFIG if "config" in failures else Exit.FAILED if failures else Exit.OK


def _examine(session: Session, probe: bool) -> Iterator[Diagnosis]:
    from harnessd.autostart.doctor import examine_service
    from harnessd.autostart.service import Service
    from harnessd.operations.doctor.engines import examine_engines
    from harnessd.operations.doctor.root import examine_root

    try:
        config = session.config
        service = Service(config.root)
    except ConfigError as error:
        yield failed("config", error, "Correct that, then run `harnessd doctor` again.")
        return
    source = f"{config.file} is valid." if config.file.exists() else f"There is no {config.file}: the defaults apply."
    yield Diagnosis("config", "ok", source)
    workspace = session.workspace
    tree = yield from examine_root(workspace)
    yield from examine_engines(workspace, tree, service.environment(), probe=probe)
    yield from examine_service(service, config)
