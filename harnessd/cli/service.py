"""`service`: having the system run the daemon."""

import sys
from typing import TYPE_CHECKING, Any

import click

from harnessd.cli.output import emit, say, tell
from harnessd.cli.session import Session, agrees, with_session
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.errors import Exit
from harnessd.system.readiness import SERVICE_MANAGERS
from harnessd.system.terminal import is_terminal, printable

if TYPE_CHECKING:
    from harnessd.autostart.launch import Platform
    from harnessd.autostart.service import Service


@click.group("service")
def service_command() -> None:
    """Have the system run the daemon, from each login on."""


@service_command.command("install")
@click.option("--claim/--no-claim", default=None, help="Whether to take the filing over from another machine.")
@click.option("--keep-env", "names", metavar="NAME", multiple=True, help="Also record this variable, such as a key.")
@with_session
def install(session: Session, claim: bool | None, names: tuple[str, ...]) -> int:
    """Record this Python, configuration, notes folder and PATH, and start the daemon.

    Run it again after an upgrade, or when your PATH has changed.
    """
    from harnessd.autostart.launch import launch_for
    from harnessd.autostart.service import Service

    refuse_inside_engine()
    service = Service(session.tree.root)
    launch = launch_for(session.config, service.manager.name)
    service.manager.require()
    kept = _variables(session, service, names)
    _offer_claim(session, claim)
    service.install(launch, kept)
    code = _show(session, service.report(), f"Installed {service.manager.file}.")
    if remark := service.manager.remark():
        tell(remark)
    return code


@service_command.command("uninstall")
@with_session
def uninstall(session: Session) -> None:
    """Stop the service and remove it. Notes, configuration and logs stay."""
    service = _service(session)
    done = "Removed the service." if service.uninstall() else "There was nothing to remove."
    _show(session, service.report(), done)


@service_command.command("start")
@with_session
def start(session: Session) -> int:
    """Start the service, and wait until the daemon answers."""
    refuse_inside_engine()
    service = _service(session)
    service.start()
    return _show(session, service.report())


@service_command.command("stop")
@with_session
def stop(session: Session) -> None:
    """Stop the service until the next login; on Windows, until `service start`."""
    service = _service(session)
    service.stop()
    _show(session, service.report())


@service_command.command("status")
@with_session
def status(session: Session) -> int:
    """Say whether the service is installed and running, and if not, why."""
    return _show(session, _service(session).report())


@service_command.command("print")
@click.option("--platform", type=click.Choice(SERVICE_MANAGERS), help="By default, this system's.")
@with_session
def print_definition(session: Session, platform: "Platform | None") -> None:
    """Print the definition that `install` would write."""
    from harnessd.autostart.launch import launch_for, native_platform
    from harnessd.autostart.service import MANAGERS

    manager = MANAGERS[platform or native_platform()](session.config.places)
    definition = manager.render(launch_for(session.config, manager.name))
    if session.as_json:
        emit({"platform": manager.platform, "name": manager.name, "definition": definition})
    else:
        print(printable(definition) if is_terminal(sys.stdout) else definition, end="")


def _service(session: Session) -> "Service":
    from harnessd.autostart.service import service_for

    return service_for(session.flags)


def _variables(session: Session, service: "Service", names: tuple[str, ...]) -> dict[str, str]:
    from harnessd.autostart.launch import variables_left_behind, variables_to_keep

    kept = variables_to_keep(names, service.record)
    for name in variables_left_behind(session.config.settings, [*kept, *service.manager.base_environment()]):
        question = f"An engine uses {name}. Record it for the service, in a file that only you can read?"
        if session.may_ask and agrees(question, default=True):
            kept |= variables_to_keep([name], None)
        else:
            tell(f"Warning: an engine uses {name}, which the service will lack. To record it, add --keep-env {name}.")
    return kept


def _offer_claim(session: Session, claim: bool | None) -> None:
    from harnessd.commit.own_files import claim_root
    from harnessd.tree.writer import other_writer

    writer = other_writer(session.config.root)
    if writer is None:
        return
    if claim is None and session.may_ask:
        claim = agrees(f"The machine {writer.name} files these notes. Do it here instead?")
    if claim:
        claim_root(session.config.root)
    else:
        tell(f"The machine {writer.name} files these notes, so this one stands by. `harnessd claim` changes that.")


def _show(session: Session, report: dict[str, Any], done: str = "") -> int:
    from harnessd.autostart.service import describe

    if session.as_json:
        emit(report)
    else:
        if done:
            say(done)
        say(describe(report), "bold")
        if report["problem"]:
            say(report["problem"], "bad")
        for root in report["other_roots"]:
            say(f"Another service is installed for {root}.", "dim")
    return Exit.NO_DAEMON if not report["running"] else Exit.FAILED if report["problem"] else Exit.OK
