"""A secret reaches no engine and no trash, and ordinary talk of secrets is left alone."""

import random
import re
import sys
import unicodedata
from base64 import b64encode, encodebytes
from pathlib import Path
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnessd.languages import words
from harnessd.note.redaction import masked_lines, secret_lines
from harnessd.note.secrets import MASK, Secrets, mask
from harnessd.trash.format import read_records
from tests.kit.harness import append, incoming, read


def cases(name):
    lines = (Path(__file__).parent / name).read_text("utf-8").splitlines()
    return [line.replace("⏎", "\n").replace("¦", "") for line in lines if line and not line.startswith("//")]


SECRETS = [case.split(" => ") for case in cases("secrets.txt")]


@pytest.mark.parametrize(("text", "hidden"), SECRETS)
def test_a_secret_is_masked(text, hidden):
    assert hidden not in mask(text)
    assert hidden not in mask(text.replace("\n", "\r\n") + "\r\n")


@pytest.mark.parametrize("text", cases("not-secrets.txt"))
def test_other_text_is_not(text):
    assert mask(text) == text


def test_a_block_with_a_secret_is_never_sent_or_trashed_by_this_pass_or_a_later_one(harness):
    engine = harness.engine()
    held = "\n\n---\n\n".join(text for text, _ in SECRETS)
    file = harness.theme(incoming=f"a draft\n\n{held}")
    for _ in range(2):
        result = harness.run("distill", "--retry")
        assert result.code == 0
    assert incoming(file) == held
    assert [block["text"] for request in engine.requests() for block in request["blocks"]] == ["a draft"]
    assert [record.data.strip() for _, record in read_records(harness.trash.read_bytes())] == [b"a draft"]
    # A theme's key and a change's id are random, and may hold the digits of a PIN.
    trashed = re.sub(r"\b[0-9a-f]{12,15}\b", "", harness.trashed())
    assert not [hidden for _, hidden in SECRETS if hidden in trashed + result.text]
    assert harness.status("garden")["reason"] == "secret"


def test_secrets_elsewhere_are_masked_in_a_request(harness):
    engine = harness.engine()
    context = "- alarm code: 7391\n\n### PIN 4821\n- a\n\n### Rules for agents\n- Log in with password: hunter2"
    harness.theme(context=context, incoming="a draft")
    harness.theme("shed", context="- padlock combination is 2580")
    harness.run("distill")
    assert engine.requests()[0]["themes"] == [{"name": "shed", "summary": "padlock combination is [secret]"}]
    assert not [secret for secret in ("7391", "4821", "hunter2") if secret in engine.heard()]


def test_a_marker_releases_its_own_block_only(harness):
    harness.engine()
    file = harness.theme(incoming="gate code 1234\n\nthe password is swordfish")
    harness.run("distill")
    append(file, "%% not-secret %%\n")
    harness.run("distill")
    assert incoming(file) == "gate code 1234"
    assert "- the password is swordfish" in read(file)


def test_in_a_longer_text_a_marker_releases_its_own_entry_only():
    text = "- gate code 1234 %% not-secret %%\n- PIN 4821\n\nCVV 123\n"
    assert mask(text) == "- gate code 1234 %% not-secret %%\n- PIN [secret]\n\nCVV [secret]\n"


def jotted(name, only=None):
    """Whether each secret is hidden, and whether each look-alike is held."""
    caught, held, language = [], [], None
    for case in cases(f"jotted/{name}.txt"):
        text, _, hidden = case.partition(" => ")
        if case.startswith("== "):
            language = case[3:]
        elif only in (None, language):
            (caught if hidden else held).append(hidden not in mask(text) if hidden else mask(text) != text)
    return caught, held


@pytest.mark.parametrize("name", ["development", "fresh"])
def test_nine_secrets_in_ten_are_caught_and_at_most_one_look_alike_in_ten_is_held(name):
    caught, held = jotted(name)
    assert mean(caught) >= 0.9 and mean(held) <= 0.1


def test_the_development_lines_fare_as_well_in_each_language():
    for language in ("en", "fr", "de", "es"):
        caught, held = jotted("development", language)
        assert mean(caught) >= 0.95 and mean(held) <= 0.05


def test_a_secret_is_found_however_its_accents_and_spaces_were_typed():
    for text in ("contraseña del wifi: girasol", "Türcode: 4590", "clé wifi : tournesol"):
        for typed in (unicodedata.normalize("NFD", text), text.upper(), text.replace(" ", "\u00a0"), f"> - **{text}**"):
            assert MASK in mask(typed), typed


def test_an_embedded_image_is_no_secret():
    image = random.Random(0).randbytes(100_000)
    for encoded in (f"![](data:image/png;base64,{b64encode(image).decode()})", encodebytes(image).decode()):
        assert mask(encoded) == encoded


def test_every_label_of_every_language_hides_its_value():
    values = {"password": "sunflower", "pin": "4821", "key": "Ab3dE5fG7h", "recovery": "4f7a1-9c2e8", "lock": "4821"}
    for kind, value in values.items():
        for label in words(f"secrets.labels.{kind}"):
            assert mask(f"{label}: {value}") == f"{label}: {MASK}"


LINES = [case.partition(" => ")[0] for case in cases("jotted/development.txt") + cases("secrets.txt")]
PIECES = st.sampled_from(LINES) | st.sampled_from(sorted({word for line in LINES for word in line.split()}))
JOINS = st.sampled_from([" ", " ", "\n", "\n\n", "\r\n", ": ", "", ", ", " [secret] ", "\ud800"])


@given(st.lists(st.tuples(PIECES, JOINS), max_size=10))
def test_masked_text_holds_no_secret(pieces):
    text = "".join(piece + join for piece, join in pieces)
    assert secret_lines(mask(text)) == []
    assert mask(mask(text)) == mask(text)
    assert masked_lines(text).count("\n") == text.count("\n")


def test_in_a_long_text_a_passage_alone_shows_the_secrets_that_a_search_of_the_whole_does():
    chance = random.Random(0)
    table = "| site | password |\n|---|---|\n" + "".join(f"| shop {n} | walrus |\n" for n in range(300))
    listed = "Passwords:\n" + "".join(f"- shop{n}: Maple{n}!x\n" for n in range(300))
    key = "-----BEGIN PRIVATE KEY-----\n" + "a line of the key, which goes on and on\n" * 200 + "-----END X-----"
    filler = "- The hedge on the north side was cut back hard in March.\n"
    parts = [table, listed, key, *(text for text, _ in SECRETS[::4])]
    text = "".join(f"{part}\n\n### Next\n{filler * chance.randint(0, 70)}\n" for part in parts)
    lines = [line.span() for line in re.finditer(".+\n", text)]
    whole = Secrets(text)
    assert len(text) > 64 << 10 and len(whole.within(0, len(text))) > 600

    for span in chance.sample([span for span in lines if whole.within(*span)], 60) + chance.sample(lines, 20):
        assert Secrets(text).masked(*span) == whole.masked(*span)


def test_two_threads_that_share_a_long_note_each_find_their_own_secret():
    text = ("Some plain prose that goes on about the garden.\n" * 200 + "PINs:\n4471\n") * 12
    *earlier, last = (found.span() for found in re.finditer("4471", text))
    shared = Secrets(text)

    def another_thread(frame, event, _argument):
        # Python may change threads whenever a built-in returns.
        if event == "c_return" and frame.f_locals.get("self") is shared and earlier:
            assert shared.masked(*earlier.pop()) == MASK

    sys.setprofile(another_thread)
    try:
        masked = shared.masked(*last)
    finally:
        sys.setprofile(None)
    assert masked == MASK
