"""The table of commands, grouped by what the person wants to do."""

from importlib import import_module

import click

from harnessd import __version__
from harnessd.errors import Exit, suggest

# Each command is the function of that name, with `_command` added, in the module given.
SECTIONS: dict[str, dict[str, str]] = {
    "Every day": {
        "jot": "capture",
        "status": "status",
        "waiting": "history",
        "history": "history",
        "undo": "tidy",
        "web": "web",
    },
    "Get started": {
        "demo": "demo",
        "init": "setup",
        "track": "tidy",
        "untrack": "tidy",
        "new": "setup",
        "adopt": "adopt",
        "engine": "engine",
        "connect": "agents",
    },
    "File drafts": {"distill": "distill", "capture": "capture", "place": "history", "fold": "tidy"},
    "Read and review": {
        "agenda": "history",
        "actions": "read",
        "tick": "history",
        "list": "read",
        "show": "read",
        "search": "read",
        "ask": "read",
    },
    "Keep notes tidy": {
        "check": "check",
        "prune": "tidy",
        "dedupe": "tidy",
        "set-status": "tidy",
        "trash": "trash",
        "countercheck": "check",
    },
    "Run in the background": {
        "service": "service",
        "run": "daemon",
        "pause": "daemon",
        "resume": "daemon",
        "reload": "daemon",
        "stop": "daemon",
        "claim": "daemon",
        "logs": "daemon",
    },
    "For agents and editors": {
        "brief": "agents",
        "blocks": "agents",
        "apply": "agents",
        "fresh-test": "read",
        "mcp": "agents",
        "lsp": "agents",
    },
    "Check the set-up": {
        "doctor": "doctor",
        "config": "doctor",
        "usage": "doctor",
        "eval": "engine",
        "completion": "setup",
    },
}
_EPILOG = """\
A theme is a note that harnessd looks after. A draft is what you jot under its Incoming heading. An engine chooses
where each draft goes, and the daemon has that done in the background.

`harnessd` alone says where things stand and what to do next. `harnessd COMMAND --help` explains a command.
"""
# Words that people try, and that are not spelled like the command.
_MEANT = {
    "help": "--help",
    "version": "--version",
    "add": "jot",
    "note": "jot",
    "file": "distill",
    "start": "run",
    "done": "tick",
    "todo": "actions",
    "tasks": "actions",
    "review": "agenda",
    "find": "search",
    "move": "place",
}
# Programs call these, not people.
_UNLISTED = {"hook": "agents"}
_MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()} | _UNLISTED


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _MODULES if name not in _UNLISTED]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:
                return None
            advice = f"Did you mean '{_MEANT[cmd_name]}'?" if cmd_name in _MEANT else suggest(cmd_name, _MODULES)
            raise click.UsageError(f"There is no command '{cmd_name}'. {advice}".strip(), ctx)
        module = import_module(f"harnessd.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come before the options."""
        width = max(map(len, _MODULES))
        for title, names in SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(80)) for name, each in commands if each]
                )
        click.Command.format_options(self, ctx, formatter)


@click.group(
    "harnessd",
    cls=_LazyGroup,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    epilog=_EPILOG,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("--config", metavar="FILE", help="The configuration file (HARNESSD_CONFIG).")
@click.option("--root", metavar="DIR", help="The folder that holds your notes (HARNESSD_ROOT).")
@click.version_option(__version__, message="harnessd %(version)s")
def commands(config: str | None, root: str | None) -> None:
    """Files the drafts in your Markdown notes, and never loses a word."""
    if not click.get_current_context().invoked_subcommand:
        from harnessd.cli.overview import show_overview
        from harnessd.config.file import Flags

        show_overview(Flags(config, root))


def run_command(words: list[str]) -> int:
    try:
        # Without this, click expands `*`, `~` and `%NAME%` in a capture's text on Windows.
        code = commands.main(words, "harnessd", standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None
    return code if isinstance(code, int) else Exit.OK
