"""What the commands share: their common options, and the root that those name."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from harnessd.cli.output import emit, say, tell
from harnessd.config.file import Flags
from harnessd.config.load import Config, config_of_root_alone, load_config
from harnessd.control.client import nudge
from harnessd.errors import ConfigError, HarnessError
from harnessd.system.terminal import is_terminal, printable

if TYPE_CHECKING:
    from harnessd.tree.theme import Theme, Tree
    from harnessd.workspace import Workspace

T = TypeVar("T")
Handler = Callable[..., Any]
TIERS = click.Choice(["cloud", "zdr", "local"])


class Session:
    def __init__(self, flags: Flags, as_json: bool) -> None:
        self.flags = flags
        self.as_json = as_json

    @cached_property
    def config(self) -> Config:
        return load_config(self.flags)

    @cached_property
    def config_or_root_alone(self) -> Config:
        """A mistake in another key than `root` must not keep anyone from stopping the daemon, or reading its log."""
        try:
            return self.config
        except ConfigError as error:
            if (config := config_of_root_alone(self.flags)) is None:
                raise
            tell(f"Warning: {error}")
            return config

    @cached_property
    def workspace(self) -> "Workspace":
        from harnessd.workspace import Workspace

        return Workspace(self.config)

    @cached_property
    def tree(self) -> "Tree":
        return self.workspace.surveyor.survey()

    def to_write(self, name: str) -> tuple["Workspace", "Tree", "Theme"]:
        theme = self.tree.one(name)
        return *self.root_to_write(), theme

    def to_write_any(self, name: str | None) -> tuple["Workspace", "Tree", "Theme | None"]:
        """For a command that takes the whole root when no theme is named."""
        return (*self.root_to_write(), None) if name is None else self.to_write(name)

    def root_to_write(self) -> tuple["Workspace", "Tree"]:
        from harnessd.tree.writer import other_writer

        if writer := other_writer(self.config.root):
            tell(f"Warning: the machine {writer.name} files these notes. If it does so now, sync may make a conflict.")
        return self.workspace, self.tree

    @property
    def may_ask(self) -> bool:
        return is_terminal(sys.stdin) and not self.as_json

    def answer(self, report: dict[str, Any], text: str) -> None:
        if self.as_json:
            emit(report)
        else:
            say(text)

    def nudge(self) -> None:
        nudge(self.config.places.endpoint_file)


def with_session(handler: Handler) -> Handler:
    """Adds --config, --root and --json, and passes them as the first argument."""

    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @click.option("--root", metavar="DIR", help="The folder that holds your notes.")
    @click.option("--config", metavar="FILE", help="The configuration file.")
    @wraps(handler)
    def run(config: str | None, root: str | None, as_json: bool, **options: Any) -> Any:
        context = click.get_current_context()
        as_json = as_json or bool(context.parent and context.parent.params.get("as_json"))
        return handler(Session(_flags(context, config, root), as_json), **options)

    return run


def theme_argument(name: str = "name", **options: Any) -> Callable[[Handler], Handler]:
    return click.argument(name, shell_complete=_theme_names, **options)


def privacy_option(handler: Handler) -> Handler:
    help_text = "The privacy level that you trust the agent with. Themes that are more private stay hidden from it."
    return click.option("--privacy", type=TIERS, default="cloud", show_default=True, help=help_text)(handler)


def agrees(question: str, *, default: bool = False) -> bool:
    sys.stdout.flush()
    return click.confirm(printable(question), default=default, err=True)


def typed_path(text: str) -> Path:
    """`Path.expanduser` would raise on the home of a user that does not exist."""
    return Path(os.path.expanduser(text))


def with_progress(things: Iterable[T], total: int, label: str) -> Iterator[T]:
    """A bar on stderr, only on a terminal. Print nothing until it ends."""
    if not is_terminal(sys.stderr):
        yield from things
        return
    from rich.console import Console
    from rich.progress import track

    yield from track(things, label, total=total or None, console=Console(stderr=True), transient=True)


def _flags(context: click.Context, config: str | None, root: str | None) -> Flags:
    """They may also stand before the command's name, or between a group's and the command's."""
    if (outer := context.parent) is None:
        return Flags(config, root)
    return _flags(outer, config or outer.params.get("config"), root or outer.params.get("root"))


def _theme_names(context: click.Context, _parameter: click.Parameter, start: str) -> Sequence[str]:
    with suppress(HarnessError, OSError):
        flags = _flags(context, context.params.get("config"), context.params.get("root"))
        names = {theme.name for theme in Session(flags, as_json=False).tree.themes.values()}
        return sorted(name for name in names if name.casefold().startswith(start.casefold()) and name.isprintable())
    return []
