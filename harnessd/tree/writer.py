"""Which machine maintains a root. Two daemons on one synced folder would file each draft twice."""

from pathlib import Path

import msgspec
from msgspec import Struct

from harnessd.config.load import ROOT_MARKER
from harnessd.system.machine import host_name, machine_id
from harnessd.tree.hold import HeldError
from harnessd.tree.reading import read_file

FORMAT = 1


class Writer(Struct, frozen=True):
    id: str
    name: str
    format: int = FORMAT

    @property
    def is_this_machine(self) -> bool:
        # A later format may add rules that this version does not know.
        return self.format == FORMAT and self.id == machine_id()

    def encode(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"


def this_machine() -> Writer:
    return Writer(machine_id(), host_name())


def writer_file(root: Path) -> Path:
    return root / ROOT_MARKER / "writer"


def read_writer(root: Path) -> Writer | None:
    """None when no machine has claimed the root. A file that cannot be read is somebody else's."""
    file = writer_file(root)
    unknown = Writer("", "an unknown machine")
    try:
        return msgspec.json.decode(read_file(file, 4096).removeprefix(b"\xef\xbb\xbf"), type=Writer)
    except FileNotFoundError:
        return unknown if file.with_name(".writer.icloud").exists() else None
    except (HeldError, msgspec.DecodeError, UnicodeError):
        return unknown


def other_writer(root: Path) -> Writer | None:
    writer = read_writer(root)
    return writer if writer and not writer.is_this_machine else None
