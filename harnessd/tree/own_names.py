"""The names of this machine's working files: recovery copies, spooled text and swapped files.

Those in a root get synced, and another machine's are not ours to recover, deliver or sweep.
"""

from pathlib import Path

from harnessd.system.machine import machine_id
from harnessd.tree.reading import names_beginning

_LEAD = ".harnessd-"


def own_prefix(kind: str) -> str:
    return f"{_LEAD}{machine_id()[:8]}-{kind}-"


def own_names(folder: Path, *kinds: str) -> list[str]:
    names = names_beginning(folder, _LEAD)
    # Most folders have none, and then the machine's id need not be read.
    prefixes = tuple(map(own_prefix, kinds)) if names else ()
    return [name for name in names if name.startswith(prefixes)]
