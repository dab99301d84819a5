"""The model behind `builtin`: its file, what it sees, and how it does on themes it was not trained on."""

import zlib
from collections import Counter
from importlib.resources import files
from operator import mul

import pytest
from msgspec.structs import replace

from harnessd.engines.builtin.guess.features import is_order, with_nouns
from harnessd.engines.builtin.guess.guesser import (
    FORMAT,
    WEIGHTS_FILE,
    Guesser,
    Model,
    chances,
    decode,
    encode,
    reading_of,
)
from harnessd.engines.builtin.guess.vectors import DIMENSIONS, VECTORS_FILE, Vectors, encode_vectors
from harnessd.engines.builtin.guess.words import tokens_of, without_typos
from harnessd.engines.builtin.reading import read_block
from harnessd.note.model import SECTIONS
from training.corpus import HELD_OUT, digest, read_examples, read_file
from training.scores import Outcome, interval, report

SHIPPED = (files("harnessd.engines.builtin.guess") / WEIGHTS_FILE).read_bytes()
VECTORS = (files("harnessd.engines.builtin.guess") / VECTORS_FILE).read_bytes()


def test_the_weights_and_vectors_take_a_few_megabytes():
    assert len(SHIPPED) + len(VECTORS) < 5_000_000


def test_the_weights_come_from_these_examples_and_features():
    assert decode(SHIPPED).digest == digest(), "retrain: python -m training.train"


def test_the_held_out_examples_share_no_theme_or_text_with_training():
    trained, held = read_examples(), [one for path in HELD_OUT.iterdir() for one in read_file(path)]
    assert {one.theme for one in held}.isdisjoint(one.theme for one in trained)
    assert {one.text.casefold() for one in held}.isdisjoint(one.text.casefold() for one in trained)


@pytest.mark.parametrize(
    ("name", "filed", "right"), [("phone.jsonl", 0.8, 0.95), ("plain.txt", 0.8, 0.95), ("hard.txt", 0.7, 0.9)]
)
def test_most_held_out_jottings_are_filed_and_rightly_in_every_language(name, filed, right):
    real = [one for one in read_file(HELD_OUT / name) if one.label in SECTIONS]
    verdicts = [(one.language, section == one.label) for one in real if (section := Guesser.load().section(one.text))]
    assert len(verdicts) / len(real) >= filed
    assert sum(is_right for _, is_right in verdicts) / len(verdicts) >= right
    for language, count in Counter(one.language for one in real).items():
        assert sum(other == language for other, _ in verdicts) / count >= 0.7


def test_most_unseen_chatter_and_other_languages_are_left():
    rows = [one for one in read_file(HELD_OUT / "plain.txt") if one.label == "leave"]
    left = [Guesser.load().section(one.text) is None for one in rows]
    assert sum(left) >= 0.9 * len(left) > 0


def test_a_guess_under_the_threshold_is_withheld():
    text, weights = "Call the plumber tomorrow", decode(SHIPPED)
    chance = max(chances(Model(weights).scores(reading_of(text))))
    assert Guesser(replace(weights, threshold=chance)).section(text) == "actions"
    assert Guesser(replace(weights, threshold=chance + 1e-9)).section(text) is None


@pytest.mark.parametrize(
    "data",
    [b"", SHIPPED[:1000], zlib.compress(b"[1]"), encode(replace(decode(SHIPPED), format=FORMAT + 1))],
    ids=["empty", "cut short", "no weights", "another format"],
)
def test_damaged_weights_are_refused(data):
    with pytest.raises(ValueError, match="weights"):
        decode(data)


def test_vectors_survive_their_file():
    wanted = {"ete": [-7, 7, 0] * (DIMENSIONS // 3), "hiver": [1] * DIMENSIONS}
    vectors = Vectors(encode_vectors(wanted))
    assert {word: vectors.of(word) for word in [*wanted, "unseen"]} == {**wanted, "unseen": None}


@pytest.mark.parametrize("data", [b"", VECTORS[:1000], VECTORS[:-1] + b"\xff"], ids=["empty", "cut short", "changed"])
def test_damaged_vectors_are_refused(data):
    with pytest.raises(ValueError, match="vectors"):
        Vectors(data)


def test_a_word_is_nearest_to_its_translation():
    vector = Vectors.load().of
    english = {
        "garden": "jardin garten",
        "doctor": "medecin arzt medico",
        "dog": "chien hund perro",
        "milk": "lait leche",
    }
    for meaning, words in english.items():
        for word in words.split():
            assert max(english, key=lambda other: sum(map(mul, vector(word), vector(other)))) == meaning


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("don’t pay 45", "do not pay 90"),
        ("- payer l’école", "PAYER L'ECOLE"),
        ("re\u0301server", "réserver"),
        ("cancle it tmrw", "Cancel it tomorrow."),
        ("¿tengo q ir?", "tengo que ir?"),
        ("see https://example.org/a", "see [[a note]]"),
    ],
)
def test_typing_habits_give_the_same_tokens(one, other):
    assert [token.text for token in without_typos(tokens_of(one))] == [token.text for token in tokens_of(other)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("order the tiles", True),
        ("check it is dry", True),
        ("les appeler demain", True),
        ("order was late", False),
        ("order of play", False),
        ("test run took an hour", False),
        ("les tuiles", False),
    ],
)
def test_an_order_is_told_from_a_noun(text, expected):
    assert is_order(with_nouns(tokens_of(text))) is expected


@pytest.mark.parametrize(
    ("first", "second", "whole", "filed"),
    [
        ("context", "actions", "actions", ["actions"]),
        ("context", "actions", "context", []),
        ("ideas", "actions", "actions", []),
        ("context", None, None, []),
    ],
)
def test_linked_sentences_never_bury_a_task_or_promote_an_idea(first, second, whole, filed):
    sections = {"The roof leaks.": first, "Fix it.": second, "The roof leaks. Fix it.": whole}
    assert [each.section for _, each in read_block("The roof leaks. Fix it.", sections.get).jottings] == filed


def test_the_interval_is_wilsons():
    assert interval(81, 100) == pytest.approx((0.7222, 0.8749), abs=1e-4)
    assert interval(0, 0) == (0.0, 1.0)


def test_the_report_counts_a_block_left_as_neither_right_nor_wrong():
    outcomes = [Outcome("en", "ideas", section) for section in ("ideas", "actions", None, None)]
    english = report(outcomes).split("\n")[1]
    assert english.index("2/4 = 50.0%") < english.index("1/2 = 50.0%")
