"""`adopt`: propose themes for a folder, then apply the proposal."""

import os
import shlex
import sys
from collections import Counter
from pathlib import Path

import click

from harnessd.cli.check import countercheck_report, show_countercheck
from harnessd.cli.confirm import change_options, confirm_and_commit, run_options
from harnessd.cli.output import emit, say, table, tell
from harnessd.cli.session import Session, agrees, typed_path, with_session
from harnessd.config.file import Flags
from harnessd.config.paths import real_path
from harnessd.errors import Exit, UsageError
from harnessd.system.terminal import is_terminal

_LISTED = 5


@click.command("adopt")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path())
@click.option("--apply", "proposal", metavar="PROPOSAL", type=click.Path(), help="Carry out a proposal, or resume it.")
@click.option("--out", metavar="FILE", type=click.Path(), help="Where to write the proposal.")
@click.option("--by-folders", is_flag=True, help="Make a theme of each folder, and send nothing to an engine.")
@change_options
@with_session
def adopt_command(
    session: Session,
    folder: str | None,
    proposal: str | None,
    out: str | None,
    by_folders: bool,
    yes: bool,
    dry_run: bool,
) -> int:
    """Reorganise a folder of loose notes into themes.

    `adopt DIR` only reads, and writes a proposal for you to edit. `adopt --apply PROPOSAL` carries it out; there,
    --yes also says that you have a backup of the folder.
    """
    if proposal is not None and folder is None:
        return _apply(session, typed_path(proposal), yes, dry_run)
    if folder is None or proposal is not None:
        raise UsageError("Give either a folder, or --apply and a proposal.")
    _propose(session, real_path(typed_path(folder)), out, by_folders, yes, dry_run)
    return Exit.OK


def _propose(session: Session, folder: Path, out: str | None, by_folders: bool, yes: bool, dry_run: bool) -> None:
    from harnessd.distill.session import EngineSession
    from harnessd.engines.gateway import Subject
    from harnessd.operations.adoption.inventory import take_inventory
    from harnessd.operations.adoption.links import vault_around
    from harnessd.operations.adoption.proposal import free_name, render_proposal
    from harnessd.operations.adoption.propose import Proposer, summary_of
    from harnessd.system.durable import write_new

    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}.")
    if out and os.path.lexists(os.path.expanduser(out)):
        raise UsageError(f"{out} exists already.", "Choose another name.")
    usual = session.config.found_root
    if usual and folder in usual.parents:
        raise UsageError(f"{folder} holds your notes folder, {usual}.", "Name that folder, or a folder in it.")
    if usual is None or not folder.is_relative_to(usual):
        session = Session(Flags(session.flags.config, str(folder)), session.as_json)
        tell(
            f"{folder} will be a notes folder of its own."
            + (f" To add it to {usual}, move it there first." if usual else "")
        )
    workspace, tree = session.workspace, session.tree
    vault = vault_around(workspace.layout)
    inventory = take_inventory(workspace, tree, vault, folder)
    proposer = Proposer(workspace, tree, folder, inventory)
    engine = None if by_folders or not inventory.texts else EngineSession(workspace, Subject(tree))
    if engine and engine.settings.kind != "builtin":
        if engine.takes("adopt", engine.engine):
            tell(f"The engine '{engine.engine}' gets each text's path and first lines, unless --by-folders.")
            if yes or not is_terminal(sys.stdin) or agrees("Send them?"):
                proposer.sort_with(engine)
        else:
            tell(f"The engine '{engine.engine}' does not take the task `adopt`, so themes follow the folders.")
    proposal, left = proposer.proposal()
    links, is_empty = proposer.count_links(proposal, vault), not (proposal.themes or proposal.track)
    is_vault = vault.is_obsidian or (folder / ".obsidian").is_dir() or bool(proposal.track)
    summary = summary_of(proposal, links, is_vault)
    file = None if dry_run or is_empty else typed_path(out) if out else free_name(session.config)
    if file:
        write_new(file, render_proposal(proposal, left, summary), 0o600)
    keys = ("name", "status", "text", "files", "whole")
    rows = [(each.name, each.status, len(each.text), len(each.files), len(each.whole)) for each in proposal.themes]
    if session.as_json:
        secrets = [{"path": path, "line": line, "kind": kind} for path, line, kind in inventory.secrets]
        themes = [dict(zip(keys, row, strict=True)) for row in rows]
        report = {"proposal": file and str(file), "themes": themes, "left": left, "secrets": secrets}
        emit(report | {"track": proposal.track, "links": links, "vault": is_vault})
        return
    if rows:
        table([("Theme", "Status", "Texts", "Documents", "Whole folders"), *rows])
    _show_left(left)
    for path, line, kind in (secret for secret in inventory.secrets if secret[0] not in left):
        say(f"{path}, in a folder that stays whole, seems to hold a secret on line {line} ({kind}).", "warn")
    for sentence in () if is_empty else summary:
        say(sentence)
    if file:
        say(f"Nothing has moved. Read and edit {file}, make a backup of the folder, then run:")
        say(f"  harnessd adopt --apply {shlex.quote(str(file))}")
    else:
        say("There is nothing to adopt." if is_empty else "This was a dry run: no proposal was written.")


def _show_left(left: dict[str, str]) -> None:
    counts = Counter(left.values())
    for path, why in left.items():
        if counts[why] <= _LISTED or why.startswith("SECRET"):
            say(f"{path} stays where it is: {why}.", "warn")
    for why, number in counts.items():
        if number > _LISTED and not why.startswith("SECRET"):
            say(f"{number} files stay where they are: {why}.")


def _apply(session: Session, file: Path, yes: bool, dry_run: bool) -> int:
    from harnessd.operations.adoption.apply import Adoption
    from harnessd.operations.adoption.proposal import read_proposal
    from harnessd.reports.countercheck import countercheck

    proposal = read_proposal(file)
    session = Session(Flags(session.flags.config, proposal.root), session.as_json)
    workspace, tree = session.root_to_write()
    adoption = Adoption(workspace, tree, proposal, run_options(dry_run))
    change = adoption.prepare()
    question = f"Do you have a backup of {workspace.path}, and shall this go ahead?"
    code, report = confirm_and_commit(session, change, yes, dry_run, question)
    if (report["changed"] or not change.changes) and (backups := adoption.backups(tree := workspace.surveyor.survey())):
        found = countercheck(workspace, tree, backups)
        report["countercheck"] = checked = countercheck_report(found, workspace.path, {})
        code = Exit.FAILED if found.absent else code
        if not session.as_json:
            show_countercheck(checked)
    if session.as_json:
        emit(report)
    return code
