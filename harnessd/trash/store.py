"""Putting text in the trash: written, synced, and read back before any of it may leave a note."""

import errno
import stat
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harnessd.disk.swap import swap_in
from harnessd.note.model import MalformedError
from harnessd.system.durable import make_folder, sync_folder
from harnessd.trash.format import Record, add_records, records_of
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.reading import has_content, is_evicted, placeholder_hold, read_bytes, read_file

FETCH_TIMEOUT_SECONDS = 30.0
_SECOND_LOOK_SECONDS = 0.05


def read_trash(file: Path) -> bytes | None:
    """None when there is none. An evicted trash is fetched, and never taken for empty."""
    try:
        if is_evicted(file.lstat()):
            _fetch(file)
        return read_file(file)
    except FileNotFoundError:
        return None


def put_in_trash(file: Path, theme: str, records: Sequence[Record], like: Path) -> None:
    """Safe to repeat with the same records. A new trash is no more readable than the note `like`."""
    # First, so that no trash is made on the mount point of a root that has just gone.
    mode = stat.S_IMODE(like.stat().st_mode) & 0o666 | 0o600
    had_folder = file.parent.is_dir()
    make_folder(file.parent)
    old = read_trash(file)
    if not old and had_folder:
        # Absent or empty is often half a save.
        time.sleep(_SECOND_LOOK_SECONDS)
        if read_trash(file) != old:
            raise changed(file)
    if absent := _absent(records, theme, old or b""):
        try:
            new = add_records(old or b"", theme, absent)
        except MalformedError as error:
            raise HeldError(Hold("malformed", f"{file.name}: {error}")) from None
        swap_in(file, old, new, file.parent, mode=mode)
        with suppress(OSError):
            if has_content(file, new):
                return
        found = read_trash(file)
        if found is None:
            raise changed(file)
        if found != new and _absent(records, theme, found):
            raise OSError(errno.EIO, "the text could not be read back from the trash")
    else:
        # An earlier attempt may have failed just before this.
        sync_folder(file.parent)


def _absent(records: Sequence[Record], theme: str, trash: bytes) -> list[Record]:
    present: Counter[bytes] = Counter()
    # A search or two spares reading the trash. The same text under another theme does not count.
    stamps = {f"### {record.stamp} ".encode() for record in records}
    if any(sign in trash for sign in (stamps if len(records) > 2 else map(Record.render, records))):
        present.update(record.render() for record in records_of(trash, theme))
    absent = []
    for record in records:
        present[record.render()] -= 1
        if present[record.render()] < 0:
            absent.append(record)
    return absent


def _fetch(file: Path) -> None:
    """Reading makes the system download it, and can hang."""

    def read() -> None:
        with suppress(OSError):
            read_bytes(file)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(FETCH_TIMEOUT_SECONDS)
    if reader.is_alive():
        raise HeldError(placeholder_hold(file.name))
