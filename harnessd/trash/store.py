"""The trash of one folder: `trash.md` for the newest records, and a file beside it for each older stretch.

Text is written, synced and read back here before any of it may leave a note.
"""

import errno
import os
import re
import stat
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harnessd.disk.files import move
from harnessd.disk.swap import swap_in
from harnessd.note.model import MalformedError
from harnessd.note.titles import name_key
from harnessd.system.durable import make_folder, sync_folder
from harnessd.trash.format import Record, add_records, check_format, read_records
from harnessd.tree.hold import HeldError, Hold, changed
from harnessd.tree.layout import NOTE_TRASH_SUFFIX, ROLLED_TRASH, TRASH_FILE
from harnessd.tree.naming import numbered
from harnessd.tree.reading import is_evicted, list_names, placeholder_hold, read_bytes, read_file
from harnessd.tree.theme import Theme, Tree

FETCH_TIMEOUT_SECONDS = 30.0
# Every pass rewrites trash.md, and a sync client sends it whole.
ROLL_OVER_BYTES = 512 << 10
_SECOND_LOOK_SECONDS = 0.05
_NEWEST = "9999"


def is_records_file(name: str) -> bool:
    return name == TRASH_FILE or ROLLED_TRASH.fullmatch(name) is not None


def records_files(folders: Iterable[Path], since: str = "") -> list[Path]:
    """Newest first. A file that rolled over before the stamp `since` holds nothing as new as that."""
    files = (folder / name for folder in folders for name in list_names(folder) if is_records_file(name))
    return sorted((file for file in files if age_of(file) >= since), key=age_of, reverse=True)


def age_of(file: Path) -> str:
    """The stamp that no record in it is newer than."""
    rolled = ROLLED_TRASH.fullmatch(file.name)
    if rolled is None:
        return _NEWEST
    stamp = re.sub(r"(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6", rolled[1])
    # Several may roll over in one second.
    return stamp + file.stem[rolled.end(1) :].rjust(8)


def records_in(folders: Iterable[Path], since: str = "") -> Iterator[tuple[Path, str, Record]]:
    """Each with its file and its section's name. A file is read only once the newer ones are used up."""
    for file in records_files(folders, since):
        yield from ((file, name, record) for name, record in read_records(read_trash(file) or b""))


def owners_of(tree: Tree, file: Path, name: str, record: Record, *, only_sure: bool = False) -> list[Theme]:
    """None when its theme is gone, and several when it is from before they could be told apart.

    With an unknown key and another folder, it is from a theme that has moved or from a namesake, so it is not sure.
    """
    holder = tree.themes.get(os.path.relpath(os.path.dirname(file.parent), tree.root).replace(os.sep, "/"))
    if file.parent.name.endswith(NOTE_TRASH_SUFFIX):
        holder = None
    if holder:
        return [holder]
    found = tree.candidates(record.key, name, record.folder)
    return [each for each in found if not only_sure or record.key == each.key or record.folder in ("", each.place)]


def read_trash(file: Path, limit: int = -1) -> bytes | None:
    """None when there is none. An evicted trash is fetched, and never taken for empty."""
    try:
        if is_evicted(file.lstat()):
            _fetch(file)
        return read_file(file, limit)
    except FileNotFoundError:
        return None


def put_in_trash(file: Path, theme: Theme, records: Sequence[Record], now: str) -> None:
    """Safe to repeat with the same records. A new trash is no more readable than the theme's note."""
    # First, so that no trash is made on the mount point of a root that has just gone.
    mode = stat.S_IMODE(theme.file.stat().st_mode) & 0o666 | 0o600
    records = [record._replace(key=theme.key, folder=theme.place) for record in records]
    had_folder = file.parent.is_dir()
    make_folder(file.parent)
    # A trash that an earlier attempt has added these to is no longer than this.
    limit = ROLL_OVER_BYTES + sum(len(record.render()) for record in records) + 4096
    old = read_trash(file, limit)
    if not old and had_folder:
        # Absent or empty is often half a save.
        time.sleep(_SECOND_LOOK_SECONDS)
        if read_trash(file, limit) != old:
            raise changed(file)
    if not (absent := records if len(old or b"") >= limit else _absent(records, theme, old or b"")):
        # An earlier attempt may have failed just before this.
        sync_folder(file.parent)
        return
    try:
        check_format(old or b"")
    except MalformedError as error:
        raise HeldError(Hold("malformed", f"{file.name}: {error}")) from None
    if old and len(old) > ROLL_OVER_BYTES:
        mode, old = stat.S_IMODE(file.stat().st_mode), None
        _roll_over(file, now)
    new = add_records(old or b"", theme.name, absent)
    swap_in(file, old, new, file.parent, mode=mode)
    found = read_trash(file)
    if found is None:
        raise changed(file)
    if found != new and _absent(absent, theme, found):
        raise OSError(errno.EIO, "the text could not be read back from the trash")


def _roll_over(file: Path, now: str) -> None:
    """A rename, which costs the same at any size and cannot be torn."""
    taken, moment = list_names(file.parent), re.sub("[-:]", "", now).replace(" ", "-")
    names = numbered(f"trash-{moment}", ".md")
    move(file.parent, file, file.with_name(next(name for name in names if name not in taken)))


def _absent(records: Sequence[Record], theme: Theme, trash: bytes) -> list[Record]:
    present: Counter[bytes] = Counter()
    # A search or two spares reading the records.
    stamps = {f"### {record.stamp} ".encode() for record in records}
    if any(stamp in trash for stamp in stamps) and any(record.data.strip() in trash for record in records):
        for name, record in read_records(trash):
            if record.key == theme.key or (not record.key and name_key(name) == name_key(theme.name)):
                present[record._replace(key=theme.key, folder=theme.place).render()] += 1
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
