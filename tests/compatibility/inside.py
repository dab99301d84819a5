"""Runs release ec24ebd: `python inside.py FOLDER`, where FOLDER holds its package. Imports nothing of today's.

It takes one request a line, `[name, arguments, environment]`, and answers with what that function returns. One process
serves many commands, as each new one would cost half a second. The release is frozen, so its private names are safe.
"""

import io
import json
import os
import sys
import time
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import click
import msgspec


class Crash(BaseException):
    """Passes every handler of the release."""


def _tear(descriptor, size, data):
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, data[: len(data) * 2 // 3])
    raise Crash


def _crash_in(stage):
    if stage == "write":
        return mock.patch("harnessd.disk.guarded._replace_content", _tear)
    from harnessd.passes.adoption.progress import Progress

    mark = Progress.mark

    def mark_then_crash(self, reached):
        mark(self, reached)
        if reached == stage:
            raise Crash

    return mock.patch.object(Progress, "mark", mark_then_crash)


def run(words, stdin="", crash_in=None, days_ago=0):
    """A command's exit code, which is None after a crash, and its two outputs."""
    from harnessd.cli.app import main
    from harnessd.system.process import Finished

    out, err, code = io.StringIO(), io.StringIO(), None
    patches = [
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.multiple(sys, argv=["harnessd", *words], stdin=io.TextIOWrapper(io.BytesIO(stdin.encode()))),
        mock.patch("harnessd.system.clock.Clock.wall", lambda self: time.time() - days_ago * 86400),
        # A Task Scheduler that agrees to everything and starts nothing, on any system.
        mock.patch("harnessd.autostart.service.native_platform", lambda: "windows"),
        mock.patch("harnessd.autostart.service.Service._await_answer"),
        mock.patch("harnessd.autostart.manager.run", return_value=Finished("exited", 0, b"", b"")),
        *([_crash_in(crash_in)] if crash_in else []),
    ]
    try:
        with ExitStack() as stack:
            for patch in patches:
                stack.enter_context(patch)
            main()
    except SystemExit as ending:
        code = ending.code
    except Crash:
        pass
    return code, out.getvalue(), err.getvalue()


def add_to_trash(file, theme, records):
    from harnessd.note.trash import Record, add_records

    trash, old = Path(file), [Record(stamp, "filed", text.encode()) for stamp, text in records]
    trash.write_bytes(add_records(trash.read_bytes() if trash.exists() else b"", theme, old))


def commands():
    """What click knows of each command, by its words."""
    from harnessd.cli import group

    context = click.Context(group.commands)
    found = {"": click.Command.to_info_dict(group.commands, context)}
    for name in group._MODULES:
        info = group.commands.get_command(context, name).to_info_dict(context)
        found |= {f"{name} {word}".strip(): each for word, each in info.get("commands", {"": info}).items()}
    return found


def settings():
    """The JSON Schema of the configuration's tables, and the keys that each kind of engine takes."""
    from harnessd.config.schema import KIND_KEYS, Settings, keys_of_kind

    return msgspec.json.schema(Settings)["$defs"], {kind: keys_of_kind(kind) for kind in KIND_KEYS}


def socket_methods():
    from harnessd.daemon.methods import _METHODS

    return {name: call.__struct_fields__ for name, call in _METHODS.items()}


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    import harnessd

    assert Path(harnessd.__file__).is_relative_to(sys.argv[1])
    for line in sys.stdin.buffer:
        name, arguments, environment = json.loads(line)
        with mock.patch.dict(os.environ, environment, clear=True):
            # click marks an absent default with an object of its own.
            print(json.dumps(globals()[name](**arguments), default=lambda _: None), flush=True)
