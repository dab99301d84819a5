"""A person, a sync client, an engine and crashes take turns against the real queue, on a fake clock."""

import itertools
import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from harnessd.trash.format import read_records
from tests.kit.harness import Harness, incoming, note_text, read
from tests.safety.faults import Faults, without_syncs
from tests.safety.markers import swap_file
from tests.safety.rig import QUIET_SECONDS, Rig

NAMES = ("garden", "kitchen", "diary")
MARKERS = {
    "editor": ".{}.md.swp",
    "transfer": ".syncthing.{}.md.tmp",
    "conflict": "{}.sync-conflict-20260301-101500-ABCDEFG.md",
}
TRANSFER_SECONDS = 15 * 60

names = st.sampled_from(NAMES)
kinds = st.sampled_from(("file", "@garden", "@kitchen", "stay", "noise"))
holds = st.tuples(st.just("toggle_hold"), names, st.sampled_from(list(MARKERS)))
# Each is a method of the machine, with its arguments.
deeds = st.one_of(
    st.tuples(st.just("draft"), names, kinds),
    st.tuples(st.just("draft"), names, kinds),
    st.tuples(st.just("sync_in"), names, kinds),
    st.tuples(st.just("edit"), names),
    holds,
    st.tuples(st.just("regroup"), names),
)
faults = st.dictionaries(st.integers(0, 60), st.sampled_from(("crash", "fail")), max_size=1)


@dataclass
class Note:
    file: Path
    newline: str
    header: str
    # The bytes as last seen, and when somebody other than harnessd last changed them.
    data: bytes
    written_at: float = 0
    own_lines: list = field(default_factory=list)
    drafts: list = field(default_factory=list)
    # When each hold ends by itself, on the wall clock.
    holds: dict = field(default_factory=dict)


class World(RuleBasedStateMachine):
    def __init__(self, base):
        super().__init__()
        self.harness = Harness(base)
        self.rig = Rig(self.harness).__enter__()
        self.notes = {}
        self.words = ("".join(letters) + "q" for letters in itertools.product("bcdfghk", repeat=4))
        self.has_forgotten = self.has_heard_nonsense = False
        for name, newline, header in zip(NAMES, ("\n", "\r\n", "\n"), ("", "# odd", "privacy: local"), strict=True):
            text = note_text(name, header=header).replace("\n", newline)
            file = self.harness.theme(name, text)
            self.notes[name] = Note(file, newline, text.partition("## Actions")[0], text.encode())
        self.inbox = self.harness.write("1-inbox/later/later.md", note_text("later", incoming="inboxword"))
        self.rig.start()

    def save(self, name, text, *, mtime=None):
        note = self.notes[name]
        note.data, note.written_at = text.encode(), self.rig.clock.elapsed
        if mtime is None:
            note.file.write_bytes(note.data)
        else:
            (arrived := note.file.with_name(".arrived")).write_bytes(note.data)
            os.utime(arrived, (mtime, mtime))
            arrived.replace(note.file)

    def draft(self, name, kind, mtime=None):
        note = self.notes[name]
        note.drafts.append(draft := f"{kind} {next(self.words)}")
        self.save(name, f"{read(note.file)}{note.newline}{draft}{note.newline}", mtime=mtime)

    def sync_in(self, name, kind):
        self.draft(name, kind, mtime=1_700_000_000)

    def edit(self, name):
        note = self.notes[name]
        note.own_lines.append(line := f"*  [ ]  {next(self.words)}  {note.newline}")
        self.save(name, read(note.file).replace(f"## Actions{note.newline}", f"## Actions{note.newline}{line}"))

    def toggle_hold(self, name, kind):
        note, now = self.notes[name], self.rig.clock.wall()
        marker = note.file.with_name(MARKERS[kind].format(name))
        if note.holds.pop(kind, None):
            marker.unlink()
        else:
            marker.write_bytes(swap_file())
            os.utime(marker, (now, now))
            note.holds[kind] = now + TRANSFER_SECONDS - 1 if kind == "transfer" else math.inf

    def regroup(self, name):
        note, root = self.notes[name], self.harness.root
        group = root / "areas" if note.file.parent.parent == root else root
        group.mkdir(exist_ok=True)
        note.file = note.file.parent.rename(group / name) / note.file.name

    def do(self, deed, is_heard):
        method, name, *rest = deed
        getattr(self, method)(name, *rest)
        if is_heard and method == "regroup":
            self.rig.controller.tracker.want_survey()
        elif is_heard:
            self.rig.controller.tracker.hint([self.notes[name].file.parent.relative_to(self.harness.root).as_posix()])

    @initialize(drafts=st.lists(st.tuples(names, kinds), min_size=1, max_size=4), hold=holds)
    def begin(self, drafts, hold):
        self.do(hold, is_heard=True)
        for name, kind in drafts:
            self.do(("draft", name, kind), is_heard=True)

    @rule(deed=deeds, is_heard=st.booleans())
    def somebody_acts(self, deed, is_heard):
        self.do(deed, is_heard)
        self.rig.controller.step()

    @rule(seconds=st.sampled_from((1, 60, QUIET_SECONDS + 1, 1000)))
    def time_passes(self, seconds):
        self.rig.wait(seconds, runs_passes=False)

    @rule(which=st.integers(0, 2), meanwhile=st.none() | deeds, script=faults)
    def a_pass_runs(self, which, meanwhile, script):
        rig = self.rig
        if not rig.passes:
            rig.wait(QUIET_SECONDS + 1, runs_passes=False)
        if not rig.passes:
            return
        work, done = rig.passes.pop(which % len(rig.passes))
        pending = [meanwhile] if meanwhile else []
        with Faults((self.harness.root, rig.controller.workspace.places.recovery), script) as injected:

            def think():
                with injected.spared():
                    self.only_quiet_and_free_notes_are_written()
                    if pending:
                        self.do(pending.pop(), is_heard=True)

            rig.while_thinking = think
            outcome = work()
        rig.while_thinking = lambda: None
        if injected.has_crashed:
            rig.start()
        else:
            assert "internal error" not in (outcome.status.detail if outcome.status else "")
            done(outcome)
            rig.controller.step()

    @rule(event=st.sampled_from(("restart", "lose the state", "sleep", "well", "down", "nonsense")))
    def something_happens(self, event):
        rig = self.rig
        if event == "lose the state":
            rig.stop()
            rig.controller.workspace.places.state_file.write_bytes(b"garbage" * 99)
            self.has_forgotten = True
        if event in ("restart", "lose the state"):
            rig.start()
        elif event == "sleep":
            rig.clock.offset += 9 * 3600
            rig.controller.step()
        else:
            rig.engine_mood = event
            self.has_heard_nonsense |= event == "nonsense"

    @invariant()
    def only_quiet_and_free_notes_are_written(self):
        for note in self.notes.values():
            if (data := note.file.read_bytes()) != note.data:
                assert self.rig.clock.elapsed - note.written_at >= QUIET_SECONDS
                assert all(end < self.rig.clock.wall() for end in note.holds.values())
                note.data = data

    @invariant()
    def every_draft_is_in_its_incoming_or_in_a_trash(self):
        files = self.harness.root.rglob("trash.md")
        trashed = {record.data.decode().strip() for file in files for _, record in read_records(file.read_bytes())}
        for note in self.notes.values():
            assert set(note.drafts) <= trashed | set(incoming(note.file).splitlines())

    @invariant()
    def the_persons_bytes_are_as_they_left_them(self):
        assert read(self.inbox) == note_text("later", incoming="inboxword")
        assert {*self.harness.root.rglob("[gkd]*[nry].md")} == {note.file for note in self.notes.values()}
        for note in self.notes.values():
            text = read(note.file)
            assert text.startswith(note.header)
            assert all(line in text for line in note.own_lines)
            assert text.count("\n") == text.count(note.newline)

    @invariant()
    def nothing_private_gets_out(self):
        diary = self.notes["diary"]
        files = (file for file in self.harness.root.rglob("*") if file.is_file())
        outside = [file.read_bytes() for file in files if diary.file.parent not in file.parents]
        sent = json.dumps([request for request in self.rig.requests if request["engine"] != "home"]).encode()
        assert b"diary" not in sent
        assert b"inboxword" not in sent
        for draft in diary.drafts:
            assert not any(draft.split()[1].encode() in data for data in (sent, *outside))

    def teardown(self):
        try:
            self.converge()
        finally:
            self.rig.__exit__()

    def converge(self):
        """Left in peace, the daemon files everything, once, and then does nothing more."""
        rig = self.rig
        rig.engine_mood, rig.while_thinking = "well", lambda: None
        for name, note in self.notes.items():
            for kind in list(note.holds):
                self.do(("toggle_hold", name, kind), is_heard=False)
        if self.has_heard_nonsense:
            rig.controller.request([], retry=True)
        rig.wait(2 * 3600)
        self.every_draft_is_in_its_incoming_or_in_a_trash()
        self.the_persons_bytes_are_as_they_left_them()
        self.nothing_private_gets_out()
        for name, note in self.notes.items():
            assert incoming(note.file).split()[::2] == ["stay"] * sum(d.startswith("stay") for d in note.drafts)
            for kind, word in map(str.split, note.drafts):
                home = self.notes[kind[1:] if kind[0] == "@" and name != "diary" else name]
                count = sum(read(other.file).count(word) for other in self.notes.values())
                # Only the state knows that a block has already been sent.
                assert count == (kind != "noise") or (self.has_forgotten and kind[0] == "@" and count > 1)
                assert kind == "noise" or word in read(home.file)
        before = self.harness.snapshot(), len(rig.requests)
        rig.start().wait(QUIET_SECONDS + 1)
        assert (self.harness.snapshot(), len(rig.requests)) == before


@pytest.mark.heavy
@pytest.mark.hypothesis
def test_the_promises_hold_after_every_step(tmp_path):
    numbers = itertools.count()
    # Shrinking a run takes many minutes, and its steps are printed anyway.
    effort = settings(max_examples=settings().max_examples // 4, stateful_step_count=25, phases=[Phase.generate])
    with without_syncs():
        run_state_machine_as_test(lambda: World(tmp_path / str(next(numbers))), settings=effort)
