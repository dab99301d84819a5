"""A root that one pass has to work on, with a transfer, and what must be true of it before and after."""

import gc
import shutil
import sys
from unittest import mock

from harnessd.disk import exclusive
from harnessd.trash.format import read_records
from tests.kit.harness import incoming, note_text, read

OWN_LINES = ("- [ ] Oil the gate", "- The soil is clay.", "- The oven is gas.")
# The source gets shorter and the target longer, and the two tear differently.
DRAFTS = ("todo: order bulbs", "idea: a pond by the wall")
TRANSFER = "@kitchen todo: descale the kettle"


def without_exclusive_access():
    """As on macOS, and on mounts that grant no lease."""
    return mock.patch.object(exclusive, "_open_alone", side_effect=exclusive.NoExclusiveAccessError)


class Scene:
    def __init__(self, harness, *, is_private=False, layout="folders"):
        """`layout` may be "tracked" notes, or a daily note that is the "source" of a tracked one."""
        self.harness = harness
        self.places = harness.config.places
        self.folders = (harness.root, self.places.recovery)
        self.drafts = DRAFTS if is_private else (*DRAFTS, TRANSFER)
        if layout == "source":
            self.drafts = (*(f"@kitchen {draft}" for draft in DRAFTS), TRANSFER)
            harness.configure(routing={"sources": ["Daily/*.md"]})
        self._layout = layout
        self._header = "privacy: local" if is_private else ""
        harness.configure(privacy={"local": "builtin"})
        self.reset()
        assert self.distill().code == 0
        self.expected = self.notes()
        assert incoming(self.source) == incoming(self.target) == ""

    def reset(self):
        if sys.platform == "win32":
            # The last command's state file is open until it is collected, and Windows deletes no open file.
            gc.collect()
        for folder in (*self.folders, self.places.state):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        incoming = "\n\n".join(self.drafts)
        text = note_text("garden", actions=OWN_LINES[0], context=OWN_LINES[1], incoming=incoming, header=self._header)
        target = note_text("kitchen", context=OWN_LINES[2])
        if self._layout == "folders":
            self.source, self.target = self.harness.theme("garden", text), self.harness.theme("kitchen", target)
        else:
            key = "mood: fine" if self._layout == "source" else "harnessd: true"
            self.source = self.harness.write("Daily/garden.md", text.replace("status: active", key))
            self.target = self.harness.write("kitchen.md", target.replace("status: active", "harnessd: true"))

    def distill(self):
        return self.harness.run("distill")

    def notes(self):
        return read(self.source), read(self.target)

    def leftovers(self):
        files = (file for folder in self.folders for file in folder.rglob("*") if file.is_file())
        return [file.name for file in files if file.name not in ("garden.md", "kitchen.md", "trash.md")]

    def has_work_to_recover(self, left):
        # A file displaced with no exclusive access stays for a minute, on purpose.
        return any(name in left and "-displaced-" not in name for name in self.leftovers())

    def trashed(self):
        files = self.harness.root.rglob("trash.md")
        return [record.data.decode().strip() for file in files for _, record in read_records(file.read_bytes())]

    def assert_nothing_lost(self):
        """At any instant. Only a note that is half overwritten may lean on its recovery copy."""
        patterns = (".harnessd-*-recovery-*", "harnessd-kept-*")
        copies = [file.read_bytes() for folder in self.folders for name in patterns for file in folder.rglob(name)]
        notes, trashed = self.source.read_bytes() + self.target.read_bytes(), self.trashed()
        for draft in self.drafts:
            assert draft.encode() in self.source.read_bytes() or draft in trashed, draft
        for line in OWN_LINES:
            assert any(line.encode() in place for place in (notes, *copies))

    def assert_converges(self):
        result = self.distill()
        assert result.code == 0, result.text
        assert self.notes() == self.expected, self.notes()
        assert set(self.drafts) <= set(self.trashed())
        assert [name for name in self.leftovers() if "-displaced-" not in name] == []
