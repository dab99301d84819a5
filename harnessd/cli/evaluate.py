"""`eval`."""

import sys
from typing import Any

import click

from harnessd.cli.output import emit, say, table, tell
from harnessd.cli.session import Session, with_progress, with_session
from harnessd.config.schema import EngineSettings
from harnessd.errors import UsageError, suggest
from harnessd.system.terminal import is_terminal

_ROWS = {
    "filed": "Real blocks filed",
    "filed_rightly": "  in the right section",
    "literals_kept": "  their literals kept",
    "taken_for_noise": "Real blocks taken for noise",
    "noise_filed": "Noise filed",
}


@click.command("eval")
@click.option("--engine", "name", metavar="NAME", help="The engine to score; by default, the one in use.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before calling a paid engine.")
@with_session
def eval_command(session: Session, name: str | None, yes: bool) -> None:
    """Score an engine on labelled drafts, in a scratch folder. Your notes are not used."""
    from harnessd.evaluation.score import Scoring, pass_count
    from harnessd.evaluation.trial import scratch_trials

    engines = session.config.settings.engines
    name = name or session.config.settings.engine
    if name not in engines:
        raise UsageError(f"There is no engine '{name}'.", suggest(name, engines) or "Add an [engines] table for it.")
    if engines[name].kind != "builtin" and not _accepts_cost(name, engines[name], yes):
        say("Nothing was called.")
        return
    with scratch_trials(session.config, name) as trials:
        scoring = Scoring(trials)
        for _ in with_progress(scoring.passes(), pass_count(), "Scoring"):
            continue
        report = {"protocol": 1, "engine": name} | scoring.report()
    if session.as_json:
        emit(report)
    else:
        _show(report)


def _accepts_cost(name: str, engine: EngineSettings, yes: bool) -> bool:
    from harnessd.evaluation.score import estimate

    cost = estimate(engine)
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
        raise UsageError("Nothing was called, as there is nobody to ask.", "Pass --yes to accept that cost.")
    return click.confirm("Go ahead?", default=False, err=True)


def _show(report: dict[str, Any]) -> None:
    def cell(share: dict[str, Any]) -> str:
        if not share["of"]:
            return "-"
        return (
            f"{share['count']}/{share['of']} {share['share']:.0%} ({share['low'] * 100:.0f}–{share['high'] * 100:.0f})"
        )

    rows = [(label, *(cell(group[key]) for group in report["blocks"].values())) for key, label in _ROWS.items()]
    table([(f"Engine: {report['engine']}", "All", "English", "French"), *rows])
    say("The blocks are model-labelled. Brackets hold 95% intervals.\n", "dim")
    for scenario, has_passed in report["scenarios"].items():
        say(f"{'pass' if has_passed else 'FAIL'}  {scenario}", "good" if has_passed else "bad")
    say(
        f"\nGate refusals: {report['refusals']}. Passes with no usable answer: {report['failed_passes']}. "
        f"Calls: {report['calls']}. Cost, as reported or priced: ${report['usd']:.4f}."
    )
