"""A person types, files, refuses, undoes, saves and kills, in an order drawn from a seed, beside a daemon."""

import random
import re
from collections import Counter
from contextlib import suppress
from unittest import mock

import pytest

from harnessd.commit import commit
from tests.editors.editing import ask
from tests.engines.simulation import MINUTE, Simulation
from tests.kit.harness import read

WORD = re.compile(r"\bw\d+x\b")


class Killed(BaseException):
    pass


class Person:
    def __init__(self, harness, seed):
        self.harness, self.random = harness, random.Random(seed)
        self.engine = harness.engine()
        self.note, self.roof = harness.theme(), harness.theme("roof", header="aliases: top")
        self.lock = self.note.with_name(".~lock.garden.md#")
        self.rig = Simulation(harness)
        self.count = 0
        # Words that were saved, and words that harnessd has asked the editor to take out of their place.
        self.owed = set()
        # Drafts whose filing was undone, and has not been asked for since.
        self.undone = set()
        self.open()

    def open(self):
        self.lock.write_text("")
        self.saved = self.buffer = read(self.note)
        self.steps = []

    def change(self, text):
        self.steps.append(self.buffer)
        self.buffer = text

    def type(self):
        self.count += 1
        self.change(f"{self.buffer}\n{self.random.choice(['', '', '@top '])}sow w{self.count}x 🌱\n")

    def propose(self, **params):
        if not (params.get("unasked") or params.get("again")):
            self.undone.clear()
        result = ask(self.rig, "propose", self.buffer, **params)
        self.owed |= words(drafts(self.buffer)) - words(drafts(result["text"]))
        return result["text"]

    def file(self):
        self.change(self.propose(unasked=self.random.random() < 0.5))

    def refuse(self):
        self.propose()

    def type_meanwhile(self):
        self.propose()
        self.type()
        self.change(self.propose(again=True))

    def undo_in_editor(self):
        if self.steps:
            self.buffer, undone = self.steps.pop(), self.buffer
            self.undone |= words(drafts(self.buffer)) - words(drafts(undone))
            # The person's own typing is theirs to take back.
            self.owed -= words(undone) - words(self.buffer) - words(self.harness.trashed())

    def undo_by_socket(self):
        text = ask(self.rig, "undo", self.buffer)["text"]
        if self.random.random() < 0.7:
            self.change(text)

    def save(self):
        self.note.write_bytes(self.buffer.encode())
        self.saved = self.buffer
        self.owed |= words(self.buffer)

    def wait(self):
        self.rig.run(MINUTE)

    def kill_editor(self):
        self.lock.unlink()
        kept = self.undone & words(drafts(self.saved))
        self.wait()
        assert kept <= words(drafts(read(self.note)))
        self.undone = kept
        self.open()

    def kill_daemon(self):
        """At one of the steps of a commit."""
        step = self.random.choice(["put_in_trash", "write_note", "remember_offer"])
        with mock.patch.object(commit, step, side_effect=Killed), suppress(Killed):
            self.propose()
        self.rig.restart()

    def check(self):
        assert read(self.note) == self.saved
        assert self.owed <= words(self.buffer + self.saved + read(self.roof) + self.harness.trashed())
        asked = (request for request in self.engine.requests("distill") if request["theme"] == "garden")
        calls = Counter(block["text"] for request in asked for block in request["blocks"])
        assert set(calls.values()) <= {1}
        assert set(Counter(WORD.findall(read(self.roof))).values()) <= {1}


def words(text):
    return set(WORD.findall(text))


def drafts(text):
    return text.partition("## Incoming")[2]


ACTS = ["type"] * 5 + ["file", "save", "undo_in_editor"] * 2
ACTS += ["refuse", "type_meanwhile", "undo_by_socket", "wait", "kill_editor", "kill_daemon"]


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.heavy) for seed in range(2, 14))])
def test_no_word_is_lost_asked_about_twice_or_delivered_twice(harness, seed):
    person = Person(harness, seed)
    for act in person.random.choices(ACTS, k=60):
        print(act)
        getattr(person, act)()
        person.check()
    assert person.engine.requests()
    assert not person.rig.run().controller.report["warnings"]
