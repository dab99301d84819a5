"""Rewrites the files that are made from the code: `make reference`."""

from collections.abc import Iterator
from inspect import cleandoc
from pathlib import Path

import click

from harnessd.autostart.launch import Launch
from harnessd.autostart.launchd import Launchd
from harnessd.autostart.systemd import Systemd
from harnessd.autostart.windows import TaskScheduler
from harnessd.cli.group import SECTIONS, commands

PROJECT = Path(__file__).parents[1]
_COMMON = ("--config", "--root", "--json")
_OPENING = """\
# Commands

<!-- Made from the code by `make reference`. -->

`harnessd` alone says where things stand and what to do next, and exits 0. Commands work with or without a daemon.
Results go to stdout, and progress to stderr. A theme is named by its name or its path. These options go after any
command but `demo` and `completion`:

| Option | Meaning |
|---|---|
| `--config FILE` | The configuration file (`HARNESSD_CONFIG`) |
| `--root DIR` | The folder that holds your notes (`HARNESSD_ROOT`) |
| `--json` | Print the result as [JSON](compatibility.md#json-reports) |

| Exit code | Meaning |
|---|---|
| 0 | Done, nothing to do, or only drafts that wait for you |
| 1 | It failed, or a check found something |
| 2 | Wrong usage, an unknown theme, or a question with nobody to answer it |
| 3 | No daemon is running; `status` still reports |
| 75 | A note cannot be written just now, as when it is open in an editor: try again later |
| 78 | A bad configuration, or no notes folder |
"""


def command_reference() -> str:
    context, lines = click.Context(commands, info_name="harnessd"), [_OPENING]
    for title, names in SECTIONS.items():
        lines.append(f"## {title}\n")
        for name in names:
            lines += _describe(commands.get_command(context, name), name, context)
    return "\n".join(lines)


def _describe(command: click.Command | None, name: str, parent: click.Context) -> Iterator[str]:
    assert command is not None
    context = click.Context(command, parent, info_name=name)
    if isinstance(command, click.Group):
        if command.invoke_without_command:
            yield f"### `{name}`\n\n{cleandoc(command.help or '')}\n"
        for inner, subcommand in command.commands.items():
            yield from _describe(subcommand, f"{name} {inner}", context)
        return
    yield f"### `{' '.join([name, *command.collect_usage_pieces(context)[1:]])}`\n"
    yield cleandoc(command.help or "") + "\n"
    options = (option.get_help_record(context) for option in command.params if _is_own(option))
    if own := [f"- `{record[0]}`: {' '.join(record[1].split())}" for record in options if record]:
        yield "\n".join(own) + "\n"


def _is_own(parameter: click.Parameter) -> bool:
    return isinstance(parameter, click.Option) and parameter.opts[0] not in _COMMON


def sample_definitions() -> dict[str, str]:
    """The files of `service/`, by name."""
    linux, mac, windows = "/home/you", "/Users/you", r"C:\Users\you"
    tool = ".local/share/uv/tools/harnessd-notes/bin/python"
    windows_python = rf"{windows}\AppData\Roaming\uv\tools\harnessd-notes\Scripts\python.exe"
    linux_path = {"PATH": f"{linux}/.local/bin:/usr/local/bin:/usr/bin:/bin"}
    mac_path = {"PATH": f"{mac}/.local/bin:/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin"}
    return {
        "harnessd.service": Systemd.render(_sample(f"{linux}/{tool}", f"{linux}/harness", linux_path)),
        "harnessd.plist": Launchd.render(_sample(f"{mac}/{tool}", f"{mac}/harness", mac_path)),
        "harnessd-task.xml": TaskScheduler.render(_sample(windows_python, rf"{windows}\harness", {})),
    }


def _sample(python: str, root: str, environment: dict[str, str]) -> Launch:
    return Launch("harnessd", python, root, None, environment, r"COMPUTER\you")


def main() -> None:
    files = {f"service/{name}": text for name, text in sample_definitions().items()}
    for path, text in (files | {"docs/commands.md": command_reference()}).items():
        (PROJECT / path).write_bytes(text.encode())


if __name__ == "__main__":
    main()
