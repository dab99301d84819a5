"""The state is a cache: whatever happens to it costs time, and never text or privacy."""

import gc
import random
import sqlite3
import time
from contextlib import closing

import pytest

from tests.kit.harness import append, eventually, incoming, read


@pytest.fixture
def state_file(harness):
    harness.theme("diary", header="privacy: local", context="- Dear diary.")
    harness.theme("garden", incoming="todo: order bulbs\n\nsomething unmarked")
    # A note's facts are stored only once its times can be trusted.
    time.sleep(0.03)
    assert harness.run("distill").code == 0
    # Windows does not let a file with a connection be replaced.
    gc.collect()
    return harness.config.places.state_file


def sql(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return connection.execute(statement).fetchone()


def assert_works(harness):
    append(note := harness.root / "garden/garden.md", "\ntodo: weed\n")
    result = harness.run("distill")
    assert result.code == 0, result.text
    assert incoming(note) == "something unmarked"


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "not a database": lambda file: file.write_bytes(b"hello\n" * 999),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:5000]),
    "zeroed pages": lambda file: file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\0")),
    "garbled schema": lambda file: file.write_bytes(file.read_bytes().replace(b"TABLE records", b"T\xffBLE records")),
    "no table": lambda file: sql(file, "DROP TABLE records"),
    "wrong values": lambda file: sql(file, "UPDATE records SET value = 7"),
    "wrong keys": lambda file: sql(file, "UPDATE records SET key = rowid"),
    "stray journal": lambda file: file.with_name(f"{file.name}-journal").write_bytes(b"\xff" * 999),
    "a later format": lambda file: sql(file, "PRAGMA user_version = 3"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_state_file_is_rebuilt(harness, state_file, damage):
    DAMAGE[damage](state_file)
    assert_works(harness)
    assert sql(state_file, "PRAGMA user_version") == (2,)


def test_damage_at_random_is_never_fatal(harness, state_file):
    whole, chance = state_file.read_bytes(), random.Random(1)
    used = [at for at, byte in enumerate(whole) if byte]
    for _ in range(15):
        damaged = bytearray(whole)
        for at in chance.sample(used, chance.choice((1, 5, 50))):
            damaged[at] = chance.randrange(256)
        gc.collect()
        state_file.write_bytes(damaged)
        assert_works(harness)


def test_one_wrong_byte_does_not_make_a_private_theme_public(harness, state_file):
    whole = state_file.read_bytes()
    assert b'"local"' in whole
    state_file.write_bytes(whole.replace(b'"local"', b'"cloud"'))
    engine = harness.engine()
    harness.run("distill")
    assert engine.requests()
    assert "diary" not in engine.heard().lower()


def test_the_state_holds_no_text_of_a_note(state_file):
    for words in (b"bulbs", b"unmarked", b"Dear diary"):
        assert words not in state_file.read_bytes()


def test_the_daemon_outlives_damage_to_its_state(harness, state_file):
    daemon, note = harness.daemon(), harness.root / "garden/garden.md"
    state_file.write_bytes(b"hello\n" * 999)
    append(note, "\ntodo: weed\n")
    eventually(lambda: "- [ ] weed" in read(note))
    assert daemon.stop() == 0


@pytest.mark.parametrize("command", ["status", "list", "search oak", "brief reno", "check", "trash list", "actions"])
def test_a_state_that_cannot_be_written_stops_no_reading(harness, command):
    harness.theme("reno", actions="- [ ] oil the oak", incoming="a draft")
    harness.write("9-trash/trash.md", "## reno\n\n### 2026-01-01 10:00:00 filed\n\n```\noak\n```\n")
    # A file in the folder's place stops root too, which a mode would not.
    (folder := harness.config.places.state.parent).parent.mkdir(parents=True)
    folder.touch()

    result = harness.run(*command.split())

    assert ("1 theme" if command == "check" else "reno") in result.out and result.err == ""
    assert ("state.sqlite cannot be used" in result.out) == (command in ("status", "check"))
