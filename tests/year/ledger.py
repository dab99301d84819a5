"""Every line that the person has written, and the checks that none is lost and none leaks."""

import re
from collections import Counter

from tests.year import notes
from tests.year.folders import CONFLICT
from tests.year.lines import cores, fate_of, private_names

# The only two reasons for which a line may be in no note and in no trash.
DELETED = "deleted by the person"
SAVED_OVER = "typed, and saved over by a stale editor before any pass"
# A kill may leave these beside a trash, and the next pass deletes them.
_TEMPORARY = re.compile(r"\.harnessd-\w+-(?:new|displaced)-")


class Ledger:
    def __init__(self, devices):
        self._devices = devices
        self._lines = set()
        # What the notes held when the year began. It is checked like the rest, and not counted.
        self._old = set()
        # Those that harnessd itself took, by `jot` or the page. It owes the trash a copy of each.
        self._captured = set()
        # Why a line need be in no note.
        self._let_go = {}
        self._excused = {}
        # A line that has been seen in a trash must stay there, whatever becomes of its note.
        self._trashed = set()
        # The public note that a private name was typed in, without its ending.
        self._typed_in = {}

    def begin_with(self, text):
        self._old |= cores(text)
        self._lines |= cores(text)

    def write(self, line, path=None):
        """With no path, it was handed to harnessd."""
        self._lines |= cores(line)
        if path is None:
            self._captured |= cores(line)
        elif not notes.is_private(path):
            self._typed_in |= dict.fromkeys(private_names(line.encode()), path.removesuffix(".md"))
        if fate_of(line) == "noise":
            self.let_go(cores(line), "noise")

    def let_go(self, lines, why):
        self._let_go |= dict.fromkeys(lines, why)

    def delete(self, lines):
        self._excuse(lines, DELETED)

    def save_over(self, lines):
        """See "A stale save" in docs/guarantees.md."""
        self._excuse(lines - self._captured, SAVED_OVER)
        self.let_go(lines, "saved over")

    def _excuse(self, lines, why):
        self._excused |= dict.fromkeys(lines - self._trashed - self._found(notes.is_trash), why)
        self.let_go(lines, why)

    def check(self, sent):
        """Holds at any moment, even just after a kill."""
        kept = set()
        for device in self._devices:
            for path, file in device.root.files().items():
                if notes.is_trash(path):
                    self._trashed |= file.cores
                if not _TEMPORARY.search(path):
                    kept |= file.cores
                if file.private_names and not notes.is_private(path):
                    # A draft for a private theme may wait in the Incoming that it was typed in.
                    stem = path.removesuffix(".md").partition(CONFLICT)[0]
                    leaked = {name for name in file.private_names if self._typed_in.get(name) != stem}
                    leaked |= private_names(file.data.partition(b"## Incoming")[0])
                    assert not leaked, f"private words are in {path} on the {device.name}: {leaked}"
            for path, file in device.home.files().items():
                if "/spool/" in path or "/recovery/" in path:
                    kept |= file.cores
                else:
                    assert not file.cores, f"the {device.name} has text of a note in {path}"
                # A recovery copy holds a public note as it was, with whatever was typed there.
                leaked = file.private_names - (self._typed_in.keys() if "/recovery/" in path else set())
                assert not leaked, f"private words are in {path} on the {device.name}: {leaked}"
        for message in sent:
            leaked = message["to"] != "home" and private_names(str(message["text"]).encode())
            assert not leaked, f"private words were sent to '{message['to']}': {leaked}"
        self._excused = {line: why for line, why in self._excused.items() if line not in self._trashed}
        assert not (lost := self._lines - kept - self._excused.keys()), f"lines are lost: {lost}"

    def close(self):
        """Once all is filed and synced. Returns how many lines ended where."""
        in_notes, in_trash = self._found(notes.is_note), self._found(notes.is_trash)
        assert not (made_up := in_notes - self._lines), f"notes hold lines that nobody wrote: {made_up}"
        assert not (lost := self._lines - in_notes - in_trash - self._excused.keys()), f"lines are lost: {lost}"
        assert not (dropped := self._lines - in_notes - self._let_go.keys()), f"lines left their notes: {dropped}"

        def end_of(line):
            if line in in_notes:
                return "in a note"
            return f"in the trash: {self._let_go[line]}" if line in in_trash else f"excused: {self._excused[line]}"

        return Counter(map(end_of, self._lines - self._old))

    def _found(self, is_wanted):
        files = (each for device in self._devices for each in device.root.files().items())
        return {line for path, file in files if is_wanted(path) for line in file.cores}
