"""The names of harnessd's own files: recovery copies, spooled text, swapped files and kept versions.

Working files in a root get synced, and another machine's are not ours to recover, deliver or sweep.
"""

from collections.abc import Iterable
from pathlib import Path

from harnessd.system.machine import machine_id
from harnessd.tree.reading import names_beginning

_LEAD = ".harnessd-"
# A version of a file that harnessd did not recognise, and so kept for the person to look at.
_KEPT = "harnessd-kept-"


def own_prefix(kind: str) -> str:
    return f"{_LEAD}{machine_id()[:8]}-{kind}-"


def own_names(folder: Path, *kinds: str) -> list[str]:
    names = names_beginning(folder, _LEAD)
    # Most folders have none, and then the machine's id need not be read.
    prefixes = tuple(map(own_prefix, kinds)) if names else ()
    return [name for name in names if name.startswith(prefixes)]


def kept_name(subject: str, version: str, token: str) -> str:
    return f"{_KEPT}{subject}-{token}-{version}.md"


def kept_files(folders: Iterable[Path]) -> list[Path]:
    return [folder / name for folder in folders for name in names_beginning(folder, _KEPT)]
