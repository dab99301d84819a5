"""`eval`."""

import sys
from typing import Any

import click

from harnessd.cli.output import emit, say, table, tell
from harnessd.cli.session import Session, agrees, with_progress, with_session
from harnessd.config.schema import EngineSettings, takes_task
from harnessd.errors import UsageError, suggest
from harnessd.system.terminal import is_terminal

_ROWS = {
    "filed": "Real drafts filed",
    "filed_rightly": "  in the right section",
    "literals_kept": "  figures and links kept",
    "taken_for_noise": "Real drafts taken for noise",
    "noise_filed": "Noise filed",
}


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
