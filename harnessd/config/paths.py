"""One spelling for each path, also where the file system ignores case or Unicode form, as those of macOS do."""

import os
import unicodedata
from pathlib import Path


def real_path(path: str | Path) -> Path:
    """Absolute, without links, and spelled as on disk. Any path from outside passes here before it is compared."""
    return as_on_disk(Path(os.path.realpath(path)))


def real_entry(path: Path) -> Path:
    """As `real_path`, but a link at its end is kept."""
    return as_on_disk(Path(os.path.realpath(path.parent), path.name))


def as_on_disk(path: Path) -> Path:
    """Of an absolute path. A part that does not exist keeps its spelling."""
    spelled = Path(path.anchor)
    for name in path.parts[1:]:
        spelled /= _listed_name(spelled, name)
    return spelled


def _listed_name(folder: Path, name: str) -> str:
    # A folder is listed only if it answers to another spelling too.
    others = {name.swapcase(), unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)} - {name}
    if not (any(os.path.lexists(folder / other) for other in others) and os.path.lexists(folder / name)):
        return name
    try:
        names = os.listdir(folder)
    except OSError:
        return name
    return name if name in names else next((each for each in names if _folded(each) == _folded(name)), name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
