"""A secret reaches no engine and no trash, and ordinary talk of secrets is left alone."""

from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harnessd.note import passwords
from harnessd.note.secrets import mask
from harnessd.note.sieve import Sieve
from tests.kit.harness import append, incoming, read


def cases(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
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
    assert not [hidden for _, hidden in SECRETS if hidden in harness.trashed() + result.text]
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


ALPHABET = st.characters(max_codepoint=0xFF) | st.just("’")


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(st.from_regex(passwords._LABEL, alphabet=ALPHABET, fullmatch=True), min_size=4, max_size=8))
def test_the_sieve_finds_all_that_a_plain_search_finds(pieces):
    text = "\n".join(f"é {piece}: Ab3-4567 abcd-1234" for piece in pieces) + "\n" + "\n".join(cases("secrets.txt"))
    with mock.patch.object(Sieve, "search", lambda _, pattern, *clues: pattern.finditer(text)):
        plain = mask(text)
    assert mask(text) == plain
