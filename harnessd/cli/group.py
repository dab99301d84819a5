"""The table of commands, grouped by what the person wants to do."""

from importlib import import_module

import click

from harnessd import __version__
from harnessd.errors import Exit, suggest

# Each command is the function of that name, with `_command` added, in the module given.
SECTIONS: dict[str, dict[str, str]] = {
    "Get started": {
        "demo": "demo",
        "init": "setup",
        "new": "setup",
        "track": "tidy",
        "untrack": "tidy",
        "adopt": "adopt",
        "engine": "engine",
    },
    "File drafts": {"distill": "distill", "jot": "capture", "capture": "capture", "undo": "tidy", "lsp": "lsp"},
    "Review what it did": dict.fromkeys(("history", "waiting", "place", "agenda", "tick"), "history"),
    "Run it in the background": {
        "service": "service",
        "run": "daemon",
        "status": "status",
        "pause": "daemon",
        "resume": "daemon",
        "reload": "daemon",
        "stop": "daemon",
        "claim": "daemon",
        "logs": "logs",
    },
    "Read your notes": {
        "web": "web",
        "list": "read",
        "actions": "read",
        "show": "read",
        "search": "read",
        "ask": "think",
        "fresh-test": "think",
    },
    "Keep them tidy": {
        "check": "check",
        "prune": "tidy",
        "fold": "tidy",
        "dedupe": "tidy",
        "set-status": "tidy",
        "countercheck": "check",
        "trash": "trash",
    },
    "Work with agents": {"connect": "connect", "brief": "agents", "blocks": "agents", "apply": "agents", "mcp": "mcp"},
    "Check the set-up": {
        "doctor": "doctor",
        "config": "settings",
        "usage": "settings",
        "eval": "evaluate",
        "completion": "setup",
    },
}
# Programs call these, not people.
_UNLISTED = {"hook": "connect"}
_MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()} | _UNLISTED


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _MODULES if name not in _UNLISTED]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:
                return None
            raise click.UsageError(f"There is no command '{cmd_name}'. {suggest(cmd_name, _MODULES)}".strip(), ctx)
        module = import_module(f"harnessd.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for title, names in SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(90)) for name, each in commands if each]
                )


@click.group(
    "harnessd", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.option("--config", metavar="FILE", help="The configuration file (HARNESSD_CONFIG).")
@click.option("--root", metavar="DIR", help="The folder that holds your themes (HARNESSD_ROOT).")
@click.version_option(__version__, message="harnessd %(version)s")
def commands(config: str | None, root: str | None) -> None:
    """Files the drafts in your Markdown notes, and never loses a word."""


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
