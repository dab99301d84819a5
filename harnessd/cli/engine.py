"""`engine` and `engine use`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from harnessd.cli.output import emit, say, table, tell
from harnessd.cli.session import TIERS, Session, with_session
from harnessd.config.load import Config
from harnessd.config.schema import Tier
from harnessd.control.client import NoDaemonError, call
from harnessd.engines.discovery import destination_of
from harnessd.errors import HarnessError

if TYPE_CHECKING:
    from harnessd.operations.engine_choice import Candidate

_SOURCES = {"builtin": "built in", "configuration": "configured", "path": "on the PATH", "server": "running"}


@click.group("engine", invoke_without_command=True)
@with_session
def engine_command(session: Session) -> None:
    """List the engines and where each sends text, or choose one.

    It starts no program, and asks the usual ports of local model servers for their models.
    """
    from harnessd.operations.engine_choice import candidates

    if click.get_current_context().invoked_subcommand:
        return
    settings = session.config.settings
    found = candidates(settings)
    if session.as_json:
        emit({"engine": settings.engine, "engines": list(map(_described, found))})
        return
    rows = [
        (
            f"{'*' if each.name == settings.engine else ' '} {each.name}",
            _SOURCES[each.source] if each.is_installed else "not installed",
            each.engine.privacy,
            destination_of(each.engine),
        )
        for each in found
    ]
    table([("  Engine", "Found", "Privacy", "Text goes to"), *rows])
    say()
    for each in found:
        if each.engine.model and each.source == "configuration":
            say(f"{each.name} uses the model {each.engine.model}.")
        if each.models:
            say(f"{each.name} offers: {', '.join(each.models)}.")
    say("* is in use. `harnessd engine use NAME` tries another, and switches to it. --model names its model.")


@engine_command.command("use")
@click.argument("name")
@click.option("--model", metavar="MODEL", help="Its model. For Pi and OpenCode, PROVIDER/MODEL.")
@click.option("--privacy", type=TIERS, help="The strictest privacy level to trust it with.")
@click.option("--url", metavar="URL", help="The address of a Chat Completions server, which takes any NAME.")
@click.option("--key-env", metavar="VARIABLE", help="The name of the variable that holds that server's key.")
@with_session
def use_command(
    session: Session, name: str, model: str | None, privacy: Tier | None, url: str | None, key_env: str | None
) -> None:
    """Try an engine, and make it the default if it answers.

    It gets one made-up draft, and no note. If the call fails, the configuration stays as it is.
    """
    from harnessd.autostart.service import Service
    from harnessd.operations.doctor.engines import try_engine
    from harnessd.operations.engine_choice import Choice, EngineOptions, consequences
    from harnessd.workspace import Workspace

    choice = Choice(session.flags, name, EngineOptions(model, privacy, url, key_env))
    config, destination = choice.config, destination_of(choice.engine)
    workspace = Workspace(config)
    if choice.engine.kind != "builtin":
        tell(f"Trying '{name}' with a made-up draft, which goes to {destination}.")
    result = try_engine(workspace, Service(config.root).environment())
    if result.verdict != "ok":
        raise HarnessError(f"Nothing was changed. {result.detail}", result.remedy)
    choice.save()
    remarks = consequences(config.settings)
    reloaded = _reload(config, remarks)
    if session.as_json:
        report = {"engine": name, "model": choice.engine.model, "privacy": choice.engine.privacy}
        written = {"file": str(config.file), "changed": choice.changes, "reloaded": reloaded}
        emit(report | {"destination": destination, **written, "remarks": remarks})
        return
    say(result.detail)
    say(f"{'Wrote' if choice.changes else 'Kept'} {config.file}. Text goes to {destination}.", "good")
    if reloaded:
        say("The running daemon has read its configuration again.")
    for remark in remarks:
        say(remark, "info")


def _described(candidate: "Candidate") -> dict[str, object]:
    engine = candidate.engine
    found = {"source": candidate.source, "installed": candidate.is_installed, "models": candidate.models}
    facts = {"kind": engine.kind, "model": engine.model, "privacy": engine.privacy}
    return {"name": candidate.name, **facts, "destination": destination_of(engine), **found}


def _reload(config: Config, remarks: list[str]) -> bool:
    try:
        with suppress(NoDaemonError):
            call(config.places.endpoint_file, "reload")
            return True
    except HarnessError as error:
        remarks.append(f"The running daemon has not taken the change. {error}")
    return False
