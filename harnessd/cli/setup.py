"""`init`, `new` and `completion`."""

import os
import sys
from collections.abc import Sequence

import click

from harnessd.cli.output import emit, say
from harnessd.cli.session import TIERS, Session, typed_path, with_session
from harnessd.config.file import Flags, config_file
from harnessd.config.load import Config, load_config
from harnessd.config.paths import real_path
from harnessd.config.places import root_at
from harnessd.config.schema import EngineSettings, Kind, Settings, Tier
from harnessd.engines.discovery import destination_of, installed_kinds, installed_servers
from harnessd.errors import UsageError
from harnessd.note.model import STATUSES
from harnessd.system.terminal import is_terminal


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path())
@click.option("--full", is_flag=True, help="Add the standard folders and the files for agents, even among your notes.")
@with_session
def init_command(session: Session, folder: str | None, full: bool) -> None:
    """Set harnessd up for a folder of notes, new or existing.

    DIR is the current folder by default. A configuration file is written if there is none. Nothing that exists is
    overwritten, and nothing is added to a folder that holds notes already.
    """
    from harnessd.operations.scaffold import is_someones_vault, make_root, write_first_config
    from harnessd.workspace import Workspace

    named = folder or session.flags.root or os.environ.get("HARNESSD_ROOT")
    root = root_at(typed_path(named or "."))
    if os.path.lexists(root) and not root.is_dir():
        raise UsageError(f"{root} is a file, not a folder.", "Name the folder that holds your notes.")
    file, _ = config_file(session.flags)
    config = load_config(Flags(session.flags.config)) if os.path.lexists(file) else None
    workspace = Workspace(Config(config.settings if config else Settings(), file, {}, session.flags, root, "init"))
    is_vault = not full and is_someones_vault(workspace)
    made = [] if is_vault else make_root(workspace)
    kinds = installed_kinds()
    may_ask = session.may_ask and is_terminal(sys.stdout)
    # OpenCode is chosen with its model, or it might take a hosted one by itself.
    offered = [kind for kind in kinds if kind != "opencode"]
    engine = config.settings.engine if config else _offer(offered) if offered and may_ask else "builtin"
    if config is None:
        write_first_config(file, root, engine)
    if session.as_json:
        emit({"root": str(root), "made": made, "config": str(file), "engine": engine, "engines_found": kinds})
        return
    say(f"Set up {root} for your notes." if named else f"No folder was named, so the current one was set up: {root}")
    nothing = "It holds your notes already, so nothing was added to it." if is_vault else "Nothing was missing in it."
    say(f"Added to it: {', '.join(made)}." if made else nothing)
    say(f"{'Kept' if config else 'Wrote'} the configuration, {file}, with the engine '{engine}'.")
    if config and config.settings.root and config.found_root != root:
        say(f"It names another folder, {config.found_root}, and commands still use that one.", "warn")
        say(f"To use this one, change `root` in that file, or add --root {root} to a command.", "warn")
    elif not (named or config):
        say("If you meant another folder, delete that file and run `harnessd init FOLDER`.", "warn")
    if engine == "builtin":
        found = ", ".join([*kinds, *installed_servers()])
        others = f"Also found here: {found}." if found else "No other engine was found here."
        say(f"The builtin engine works offline, and never rewords your drafts. {others}")
        say("`harnessd engine` shows where each engine sends text, and `harnessd engine use NAME` switches.")
    first = "choose one of your notes: `harnessd track NOTE`" if is_vault else "start a note: `harnessd new garden`"
    say(f"Next, {first}. At any time, `harnessd` alone says what to do next.", "bold")


@click.command("new")
@click.argument("name")
@click.option(
    "--in", "folder", metavar="FOLDER", default="", help="Where to put it in the notes folder; made if missing."
)
@click.option("--status", type=click.Choice(STATUSES), default="active", show_default=True, help="Its status.")
@click.option("--privacy", type=TIERS, help="Which engines may see it.")
@with_session
def new_command(session: Session, name: str, folder: str, status: str, privacy: Tier | None) -> None:
    """Start a theme: a folder with a note to file drafts in.

    Give the name as you say it. "Job Search" makes job-search, and commands take either form.
    """
    from harnessd.operations.scaffold import new_theme

    workspace = session.workspace
    note = new_theme(
        workspace, session.tree, name, real_path(workspace.path / os.path.expanduser(folder)), status, privacy
    )
    text = f"Made {note}. Jot your drafts at its end, under Incoming. `harnessd distill` files them."
    session.answer({"name": note.stem, "path": note.relative_to(workspace.path).as_posix()}, text)


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion_command(shell: str) -> None:
    """Print the shell script that completes commands and themes.

    For bash, add to ~/.bashrc: eval "$(harnessd completion bash)"
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    group = click.get_current_context().find_root().command
    kind = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    script = kind(group, {}, "harnessd", "_HARNESSD_COMPLETE").source()
    # click offers a name to bash unquoted, where a space would split it and `$(…)` would run.
    print(script.replace("COMPREPLY+=($value)", 'COMPREPLY+=("$(printf %q "$value")")'))


def _offer(kinds: Sequence[Kind]) -> str:
    say("Which engine should sort your drafts?")
    say("  builtin: nothing leaves this machine. It keeps your words, and leaves unclear drafts to you.")
    for kind in kinds:
        say(f"  {kind}: text goes to {destination_of(EngineSettings(kind=kind))}.")
    say(
        "An engine gets the drafts, the rest of their note, and the name and first line of your other themes. "
        "Secrets, and themes marked `privacy: local` or `zdr`, are not sent."
    )
    return str(click.prompt("Engine", type=click.Choice(["builtin", *kinds]), default="builtin"))
