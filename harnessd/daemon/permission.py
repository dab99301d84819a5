"""Whether the daemon may start passes: not when paused, and not when another machine maintains the root."""

import math
from contextlib import suppress

from harnessd.commit.own_files import claim_root
from harnessd.daemon import log
from harnessd.tree.reading import list_names
from harnessd.tree.writer import Writer, other_writer, read_writer
from harnessd.workspace import Workspace

# A writer file that has just vanished may be being replaced by a sync client.
_IN_TRANSFER_SECONDS = 60


class WritePermission:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.other_writer: Writer | None = None
        self.paused_until = workspace.state.paused_until()
        # When a root with no writer file may be claimed.
        self._claim_at = -math.inf

    @property
    def is_paused(self) -> bool:
        return self.workspace.clock.wall() < self.paused_until

    def pause(self, seconds: float | None) -> None:
        self.paused_until = math.inf if seconds is None else self.workspace.clock.wall() + seconds
        self.workspace.state.pause(self.paused_until)

    def may_write(self) -> bool:
        """Workers call this just before they commit."""
        return not self.is_paused and self.other_writer is None and other_writer(self.workspace.path) is None

    def check_writer(self) -> bool:
        """Claims a root that no machine has. Returns whether the answer changed."""
        root, before = self.workspace.path, self.other_writer
        writer, now = read_writer(root), self.workspace.clock.monotonic()
        if writer is not None:
            self._claim_at = math.inf
        else:
            self._claim_at = min(self._claim_at, now + _IN_TRANSFER_SECONDS)
            if now < self._claim_at:
                return False
            # A folder with nothing to see may be a mount point, or about to be filled by a sync client.
            if any(not name.startswith(".") for name in list_names(root)):
                with suppress(OSError):
                    claim_root(root)
                    self._claim_at = math.inf
        self.other_writer = writer if writer and not writer.is_this_machine else None
        if self.other_writer and self.other_writer != before:
            log.info("standing by", writer=self.other_writer.name)
        return self.other_writer != before

    def why_off(self) -> str | None:
        if self.is_paused:
            return "The daemon is paused. Run `harnessd resume`."
        if self.other_writer:
            return (
                f"The machine {self.other_writer.name} files these notes. To have this one do it, run `harnessd claim`."
            )
        return None
