"""Choosing an engine and scoring it: `engine`, `engine use` and `eval`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from harnessd.cli.output import emit, say, table, tell
from harnessd.cli.session import TIERS, Session, agrees, with_progress, with_session
from harnessd.config.load import Config
from harnessd.config.schema import EngineSettings, Tier, takes_task
from harnessd.control.client import NoDaemonError, call
from harnessd.engines.discovery import destination_of
from harnessd.errors import HarnessError, UsageError, suggest
from harnessd.system.terminal import is_terminal

if TYPE_CHECKING:
    from harnessd.operations.engine_choice import Candidate

_SOURCES = {"builtin": "built in", "configuration": "configured", "path": "on the PATH", "server": "running"}
_ROWS = {
    "filed": "Real drafts filed",
    "filed_rightly": "  in the right section",
    "literals_kept": "  figures and links kept",
    "taken_for_noise": "Real drafts taken for noise",
    "noise_filed": "Noise filed",
}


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


@click.command("eval")
@click.option("--engine", "name", metavar="NAME", help="The engine to score; by default, the one in use.")
@click.option("--verifier", "only_verifier", is_flag=True, help="Score it only as a verifier.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before calling a paid engine.")
@with_session
def eval_command(session: Session, name: str | None, only_verifier: bool, yes: bool) -> None:
    """Score an engine on sample drafts. Your notes are not used."""
    from harnessd.evaluation.score import Roles, Scoring, estimate, scratch_trials

    engines = session.config.settings.engines
    name = name or session.config.settings.engine
    if name not in engines:
        raise UsageError(f"There is no engine '{name}'.", suggest(name, engines) or "Add an [engines] table for it.")
    engine = engines[name]
    roles = Roles(takes_task(engine, "distill") and not only_verifier, takes_task(engine, "verify"))
    if not any(roles):
        raise UsageError(f"The engine '{name}' does not take the task `verify`.", "Name another with --engine.")
    if engine.kind != "builtin" and not _accepts_cost(name, engine, estimate(engine, roles), yes):
        say("Nothing was called.")
        return
    with scratch_trials(session.config, name) as trials:
        scoring = Scoring(trials, roles)
        for _ in with_progress(scoring.steps(), roles.steps(), "Scoring"):
            continue
        report = {"engine": name} | scoring.report()
    if session.as_json:
        emit(report)
    else:
        _show(report)


def _accepts_cost(name: str, engine: EngineSettings, cost: dict[str, Any], yes: bool) -> bool:
    price = f", or ${cost['usd']:.2f}" if cost["usd"] else ", at a price that is not configured"
    tell(
        f"This calls '{name}' {cost['calls']} times: about {cost['input_tokens']:,} tokens in and "
        f"{cost['output_tokens']:,} out{price}. Repairs and verification may triple that. Your daily limits apply."
    )
    if yes or not (cost["usd"] or engine.privacy != "local"):
        return True
    if not is_terminal(sys.stdin):
        # Nothing says that a program of the person's own, with no price set, costs anything.
        if engine.kind == "command" and not cost["usd"]:
            return True
        raise UsageError("Nothing was called, as there is no terminal to ask you on.", "Add --yes to accept that cost.")
    return agrees("Go ahead?")


def _show(report: dict[str, Any]) -> None:
    if report["scenarios"]:
        rows = [(label, *(_cell(group[key]) for group in report["blocks"].values())) for key, label in _ROWS.items()]
        table([(f"Engine: {report['engine']}", "All", "English", "French"), *rows])
        say()
        for scenario, has_passed in report["scenarios"].items():
            say(f"{'pass' if has_passed else 'FAIL'}  {scenario}", "good" if has_passed else "bad")
        say(f"\nFaults caught: {report['refusals']}. Notes with no usable answer: {report['failed_passes']}.\n")
    if verifier := report["verifier"]:
        table(
            [
                (f"As a verifier: {report['engine']}", "All"),
                ("Fair plans passed", _cell(verifier["fair_passed"])),
                ("Careless plans refused", _cell(verifier["careless_refused"])),
                ("Plans with no verdict", str(verifier["unanswered"])),
            ]
        )
        say()
    say("The cases are model-labelled. Brackets hold 95% intervals.", "dim")
    say(f"Calls: {report['calls']}. Cost, as reported or priced: ${report['usd']:.4f}.")


def _cell(share: dict[str, Any]) -> str:
    if not share["of"]:
        return "-"
    return f"{share['count']}/{share['of']} {share['share']:.0%} ({share['low'] * 100:.0f}–{share['high'] * 100:.0f})"
