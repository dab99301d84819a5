"""The doctor's look at the root: access, the watch limit, and how well a write is guarded there."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path

from harnessd.commit.own_files import try_guards
from harnessd.config.load import ROOT_MARKER
from harnessd.errors import RootMissingError, cause_of, counted
from harnessd.operations.doctor.diagnosis import Diagnosis, failed
from harnessd.system.machine import remote_kind
from harnessd.tree.theme import Tree
from harnessd.tree.writer import other_writer
from harnessd.workspace import Workspace

WATCH_LIMIT_FILE = Path("/proc/sys/fs/inotify/max_user_watches")
_LOCAL_DISK = "To rule that out, keep your notes on a local disk that you own."


def examine_root(workspace: Workspace) -> Generator[Diagnosis, None, Tree | None]:
    try:
        tree = workspace.surveyor.survey()
    except RootMissingError as error:
        yield failed("root", error, "Correct `root` in the configuration.")
        return None
    count = len(tree.without_sources)
    yield Diagnosis("root", "ok", f"{workspace.path} can be read, and holds {counted(count, 'theme')}.")
    if tree.unreadable:
        detail = f"No theme is seen in {', '.join(tree.unreadable[:5])}, which cannot be read."
        yield Diagnosis("root", "warning", detail, "Check the permissions, or add the folder to `ignore`.")
    if writer := other_writer(workspace.path):
        detail = f"The machine {writer.name} files these notes, so a daemon here stands by."
        yield Diagnosis("writer", "warning", detail, "To have this machine do it, run `harnessd claim`.")
    yield from _watch_limit(workspace)
    yield _guard(workspace.path)
    return tree


def _watch_limit(workspace: Workspace) -> Iterator[Diagnosis]:
    try:
        limit = int(WATCH_LIMIT_FILE.read_text("ascii"))
    except (OSError, ValueError):
        yield Diagnosis("watch", "ok", "This system shows no limit on watched folders.")
        return
    needed = 0
    for folder, inner, _ in os.walk(workspace.path):
        needed += 1
        # The dashboard and the inbox are not entered, even to count.
        inner[:] = [name for name in inner if not workspace.layout.is_the_persons(Path(folder, name))]
    detail = f"About {needed} folders to watch; all your programs together may watch {limit}."
    if needed * 2 <= limit:
        yield Diagnosis("watch", "ok", detail)
    else:
        remedy = (
            "Past the limit the daemon looks every few seconds instead. "
            f"Raise it: sudo sysctl fs.inotify.max_user_watches={max(524288, needed * 4)}"
        )
        yield Diagnosis("watch", "warning", detail, remedy)


def _guard(root: Path) -> Diagnosis:
    """Tried on a scratch file, as only the file system knows what it grants."""
    holder = root / ROOT_MARKER if (root / ROOT_MARKER).is_dir() else root
    try:
        is_exclusive, is_atomic = try_guards(holder)
    except OSError as error:
        detail = f"Nothing can be written in {holder}: {cause_of(error)}."
        return Diagnosis("write", "failed", detail, "Check its permissions, its free space, and how it is mounted.")
    if remote := remote_kind(root):
        detail = f"Weak guard: on {remote}, another machine or program could write to a note while harnessd does."
        return Diagnosis("write", "warning", detail, _LOCAL_DISK)
    if is_exclusive:
        return Diagnosis("write", "ok", "Full guard: other programs are kept out while a note is written.")
    if is_atomic:
        detail = "Swap guard: a note is exchanged in one step, and the old one is kept until it is seen unchanged."
        return Diagnosis("write", "ok", detail)
    detail = "Weak guard: on this file system, another program could write to a note while harnessd does."
    return Diagnosis("write", "warning", detail, _LOCAL_DISK)
