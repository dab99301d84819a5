"""Whether the daemon may start passes: not when paused, and not when another machine maintains the root."""

import math
from contextlib import suppress

from harnessd.daemon import log
from harnessd.disk.create import claim_root
from harnessd.passes.bench import Bench
from harnessd.tree.reading import list_names
from harnessd.tree.writer import Writer, other_writer, read_writer


class Duty:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.other_writer: Writer | None = None
        self.paused_until = bench.state.paused_until()

    @property
    def is_paused(self) -> bool:
        return self.bench.clock.wall() < self.paused_until

    def pause(self, seconds: float | None) -> None:
        self.paused_until = math.inf if seconds is None else self.bench.clock.wall() + seconds
        self.bench.state.pause(self.paused_until)

    def may_write(self) -> bool:
        """Workers call this just before they commit."""
        return not self.is_paused and other_writer(self.bench.path) is None

    def check_writer(self) -> bool:
        """Claims a root that no machine has. Returns whether the answer changed."""
        root, before = self.bench.path, self.other_writer
        writer = read_writer(root)
        # An empty folder may be a mount point, or about to be filled by a sync client.
        if writer is None and before is None and list_names(root):
            with suppress(OSError):
                claim_root(root)
        # A file that has just vanished may be in transfer: it is claimed if it is still gone next time.
        self.other_writer = writer if writer and not writer.is_this_machine else None
        if self.other_writer and self.other_writer != before:
            log.info("standing by", writer=self.other_writer.name)
        return self.other_writer != before

    def why_off(self) -> str | None:
        if self.is_paused:
            return "The daemon is paused. Run `harnessd resume`."
        if self.other_writer:
            return f"{self.other_writer.name} maintains this root. To have this machine do it, run `harnessd claim`."
        return None
