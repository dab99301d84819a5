"""The files that editors leave for an open note, and how to tell a live one from a stale one."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus, unquote, urlsplit

from harnessd.note.titles import name_key
from harnessd.system.machine import is_alive, is_running, is_this_host
from harnessd.tree.reading import list_names, read_bytes

# For a marker that cannot be checked: another machine's, or one with no process id.
MARKER_AGE_LIMIT_SECONDS = 24 * 3600
_WITH_LSP = ("Vim", "Neovim", "Emacs")
_USE_LSP = " To file it while it is open, have the editor start `harnessd lsp`."
_SWAP_HEADER_BYTES = 1024
_SWAP_UNSAVED = 0x55
# Vim counts down from .swp; going further would take in a picture named note.md.svg.
_SWAP_SUFFIX = r"\.sw[a-p]"
_FIRST_LINE_BYTES = 10_000


class Sighting(NamedTuple):
    detail: str
    since: float
    unsaved: bool = False


class Marker(NamedTuple):
    editor: str
    path: Path
    status: os.stat_result
    note: Path
    now: float

    def open(self, where: str = "", *, unsaved: bool = False) -> Sighting:
        lsp = _USE_LSP if self.editor in _WITH_LSP else ""
        return Sighting(f"Open in {self.editor}{where}. Close it to have it filed.{lsp}", self.status.st_mtime, unsaved)

    def abandoned(self, remedy: str) -> Sighting:
        return Sighting(f"{self.editor} ended with unsaved text. {remedy}", self.status.st_mtime, unsaved=True)

    def unverified(self, where: str = "", *, unsaved: bool = False) -> Sighting | None:
        if self.now - self.status.st_mtime > MARKER_AGE_LIMIT_SECONDS:
            return None
        detail = f"Open in {self.editor}{where}. Close it to have it filed; if it is closed, delete {self.path.name}."
        return Sighting(detail, self.status.st_mtime, unsaved)

    def of_process(self, host: str, pid: int, *, unsaved: bool, if_dead: Sighting | None) -> Sighting | None:
        if not is_this_host(host):
            return self.unverified(f" on {host}" if host else "", unsaved=unsaved)
        if pid > 0 and is_alive(pid, since=max(self.status.st_mtime, self.status.st_ctime)):
            return self.open(f" (pid {pid})", unsaved=unsaved)
        return if_dead


# These give strings, as each look at a note goes through some twenty folders, and pathlib would take most of its time.
def home() -> str:
    return os.path.expanduser("~")


def _user_folders(variable: str, usual: str) -> list[str]:
    """Both the folder an XDG variable names and its default: a service may lack the session's variables."""
    return list(dict.fromkeys(filter(None, (os.environ.get(variable), f"{home()}/{usual}"))))


def app_folders() -> list[str]:
    """Where desktop programs keep their settings."""
    if sys.platform == "win32":
        return _user_folders("APPDATA", "AppData/Roaming")
    return [*_user_folders("XDG_CONFIG_HOME", ".config"), f"{home()}/Library/Application Support"]


class SwapHeader(NamedTuple):
    program: str
    pid: int
    host: str
    unsaved: bool


def read_swap_header(data: bytes) -> SwapHeader | None:
    """The layout that Vim, Neovim and nano share."""
    if not data.startswith(b"b0") or len(data) < 108:
        return None
    host = data[68:108].partition(b"\0")[0].decode("utf-8", "replace")
    program = "nano" if data[2:6] == b"nano" else "Vim"
    return SwapHeader(program, int.from_bytes(data[24:28], "little"), host, data[1007:1008] == bytes([_SWAP_UNSAVED]))


def _swap_file(marker: Marker) -> Sighting | None:
    header = None
    if stat.S_ISREG(marker.status.st_mode):
        with suppress(OSError):
            header = read_swap_header(read_bytes(marker.path, _SWAP_HEADER_BYTES))
    if header is None:
        return marker.unverified(unsaved=True)
    if header.program == "nano":
        marker, recovery = marker._replace(editor="nano"), f"Look for {marker.note.name}.save"
    else:
        recovery = f"Recover it with `{'nvim' if marker.editor == 'Neovim' else 'vim'} -r`"
    crashed = marker.abandoned(f"{recovery}, then delete {marker.path}.") if header.unsaved else None
    return marker.of_process(header.host, header.pid, unsaved=header.unsaved, if_dead=crashed)


def _emacs_lock(marker: Marker) -> Sighting | None:
    """It exists only while a buffer is unsaved. After a crash, that text survives only in the auto-save file."""
    owner = ""
    with suppress(OSError):
        is_link = stat.S_ISLNK(marker.status.st_mode)
        owner = os.readlink(marker.path) if is_link else read_bytes(marker.path, 1000).decode("utf-8", "replace")
    found = re.fullmatch(r".*@([^@]*)\.(\d{1,10})(?::-?\d+)?", owner.strip())
    if found is None:
        return marker.unverified(unsaved=True)
    auto_save = marker.note.with_name(f"#{marker.note.name}#")
    crashed = marker.abandoned(_emacs_remedy(auto_save)) if os.path.lexists(auto_save) else None
    return marker.of_process(found[1], int(found[2]), unsaved=True, if_dead=crashed)


def _emacs_auto_save(marker: Marker) -> Sighting | None:
    """When its terminal closes, Emacs drops the lock and leaves this. It offers it only while it is the newer."""
    with suppress(OSError):
        if marker.status.st_mtime < marker.note.stat().st_mtime:
            return None
    return marker.abandoned(_emacs_remedy(marker.path))


def _emacs_remedy(auto_save: Path) -> str:
    return f"Use M-x recover-file and save, or delete {auto_save.name}."


def _micro_backup(marker: Marker) -> Sighting | None:
    """A copy of the buffer, which outlives a save."""
    unsaved = True
    with suppress(OSError):
        is_newer = marker.status.st_mtime >= marker.note.stat().st_mtime
        unsaved = read_bytes(marker.path) != read_bytes(marker.note) and is_newer
    if is_running(["micro"]):
        return marker.open(unsaved=unsaved)
    return marker.abandoned(f"Open the note in micro to recover it, or delete {marker.path}.") if unsaved else None


def _kate_journal(marker: Marker) -> Sighting:
    detail = f"Kate has unsaved edits. Save or discard them there; if it has none, delete {marker.path}."
    return Sighting(detail, marker.status.st_mtime, unsaved=True)


def _office_lock(*programs: str) -> Callable[[Marker], Sighting | None]:
    return lambda marker: marker.open() if is_running(programs) else marker.unverified()


def _libreoffice_lock(marker: Marker) -> Sighting | None:
    """Name, login, host, time and profile, with no process id."""
    with suppress(OSError, ValueError):
        *_, host, _, _ = read_bytes(marker.path, 1000).decode("utf-8", "replace").split(",")
        if host and not is_this_host(host):
            return marker.unverified(f" on {host}")
    return _office_lock("soffice", "soffice.bin")(marker)


def _lock_file(marker: Marker) -> Sighting:
    detail = f"Locked by {marker.path.name}. Remove that file to have the note filed."
    return Sighting(detail, marker.status.st_mtime, unsaved=True)


def _neovim_folders() -> list[str]:
    bases = [*_user_folders("XDG_STATE_HOME", ".local/state"), *_user_folders("XDG_DATA_HOME", ".local/share")]
    windows = _user_folders("LOCALAPPDATA", "AppData/Local")
    return [*(f"{base}/nvim/swap" for base in bases), *(f"{base}/nvim-data/swap" for base in windows)]


def _vim_folders() -> list[str]:
    """Where the usual advice for `set directory` puts swap files."""
    usual = (".vim/swap", ".vim/swp", ".vim/tmp", ".vim/swapfiles", ".cache/vim/swap", ".local/state/vim/swap", "tmp")
    base = home()
    return [f"{base}/{name}" for name in usual]


def _micro_folders() -> list[str]:
    return [f"{base}/micro/backups" for base in _user_folders("XDG_CONFIG_HOME", ".config")]


def _kate_folders() -> list[str]:
    return [
        f"{base}/{name}" for base in _user_folders("XDG_DATA_HOME", ".local/share") for name in ("kate/swap", "swap")
    ]


class Editor(NamedTuple):
    name: str
    # A pattern over the marker's name, in lower case. NOTE is the note's file name, TAIL that name less
    # up to two leading characters, PATH its flattened absolute path, and SHA1 that path's hash.
    marker: str
    judge: Callable[[Marker], Sighting | None]
    # Where the marker is, when not beside the note.
    folders: Callable[[], Iterable[str]] | None = None


EDITORS = (
    Editor("Vim", rf"\.?NOTE{_SWAP_SUFFIX}", _swap_file),
    Editor("Vim", rf"(?:PATH|NOTE){_SWAP_SUFFIX}", _swap_file, _vim_folders),
    Editor("Neovim", rf"PATH{_SWAP_SUFFIX}", _swap_file, _neovim_folders),
    Editor("Emacs", r"\.#NOTE", _emacs_lock),
    Editor("Emacs", r"#NOTE#", _emacs_auto_save),
    Editor("micro", r"PATH", _micro_backup, _micro_folders),
    Editor("Kate", r"\.NOTE\.kate-swp", _kate_journal),
    Editor("Kate", r"SHA1-NOTE\.kate-swp", _kate_journal, _kate_folders),
    Editor("LibreOffice", r"\.~lock\.NOTE#", _libreoffice_lock),
    Editor("Word", r"~\$TAIL", _office_lock("winword", "microsoft word")),
    Editor("a script", r"NOTE\.lock", _lock_file),
)


def marker_sightings(note: Path, siblings: list[str], now: float) -> Iterator[Sighting]:
    # Every marker holds the end of the note's name. Beside the note, where a vault has many others, nearly all of it.
    tail, most = name_key(note.name)[-4:] if note.name.isascii() else ".md", name_key(note.name)[2:]
    beside = [(os.path.dirname(note), name) for name in siblings if most in name_key(name)]
    for editor in EDITORS:
        folders = editor.folders() if editor.folders else ()
        elsewhere = [(folder, name) for folder in folders for name in list_names(folder) if tail in name_key(name)]
        for folder, name in elsewhere if editor.folders else beside:
            if name != note.name and re.fullmatch(_pattern(editor, note), name_key(name)):
                try:
                    marker = Marker(editor.name, path := Path(folder, name), path.lstat(), note, now)
                except OSError:
                    continue
                if sighting := editor.judge(marker):
                    yield sighting


def _pattern(editor: Editor, note: Path) -> str:
    name = name_key(note.name)
    flattened = (re.sub(r"[/\\:]", "%", str(note)), quote_plus(os.fsencode(note.as_posix())))
    meanings = {
        "NOTE": [name],
        "TAIL": [name, name[1:], name[2:]],
        "PATH": map(name_key, flattened),
        "SHA1": [hashlib.sha1(os.fsencode(note.as_posix()), usedforsecurity=False).hexdigest()],
    }
    return re.sub("|".join(meanings), lambda word: f"(?:{'|'.join(map(re.escape, meanings[word[0]]))})", editor.marker)


def vscode_sightings(note: Path) -> Iterator[Sighting]:
    """VS Code and its forks back up each unsaved buffer, and keep it after they quit."""
    for editor, backup in _backups():
        try:
            address = re.split(rb"[ \r\n]", read_bytes(backup, _FIRST_LINE_BYTES), maxsplit=1)[0]
            if _names(address.decode("utf-8", "replace"), note):
                detail = f"{editor} has unsaved edits. Save or discard them there to have the note filed."
                yield Sighting(detail, backup.stat().st_mtime, unsaved=True)
        except (OSError, ValueError):
            continue


def _backups() -> Iterator[tuple[str, Path]]:
    """A fork changes only its folder's name, so any folder with this layout counts."""
    flatpaks = f"{home()}/.var/app"
    for base in (*app_folders(), *(f"{flatpaks}/{app}/config" for app in list_names(flatpaks))):
        for program in list_names(base):
            for workspace in list_names(f"{base}/{program}/Backups"):
                folder = Path(base, program, "Backups", workspace, "file")
                for name in list_names(folder):
                    yield "VS Code" if program == "Code" else program, folder / name


def _names(address: str, note: Path) -> bool:
    parts = urlsplit(address)
    path = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(parts.path))
    if parts.scheme != "file" or name_key(path.rpartition("/")[2]) != name_key(note.name):
        return False
    return name_key(os.path.realpath(f"//{parts.netloc}{path}" if parts.netloc else path)) == name_key(str(note))
