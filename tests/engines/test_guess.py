"""The model behind `builtin`: its file, what it sees, and how it does on themes it was not trained on."""

import json
import zlib
from importlib.resources import files

import pytest

from harnessd.engines.builtin.guess.grammar import is_order, with_nouns
from harnessd.engines.builtin.guess.guesser import WEIGHTS_FILE, Guesser
from harnessd.engines.builtin.guess.weights import FORMAT, Linear, Weights, decode, encode
from harnessd.engines.builtin.guess.words import tokens_of
from harnessd.engines.builtin.reading import read_block
from harnessd.note.model import SECTIONS
from training.corpus import HELD_OUT, LANGUAGES, digest_of, read_examples, read_file
from training.scores import Outcome, interval, report

SHIPPED = (files("harnessd.engines.builtin.guess") / WEIGHTS_FILE).read_bytes()


def test_the_weights_are_under_a_megabyte():
    assert len(SHIPPED) < 1_000_000


def test_the_weights_come_from_these_examples_and_features():
    assert decode(SHIPPED).digest == digest_of(read_examples()), "retrain: python -m training.train"


def test_the_held_out_examples_share_no_theme_or_text_with_training():
    trained, held = read_examples(), read_file(HELD_OUT)
    assert {one.theme for one in held}.isdisjoint(one.theme for one in trained)
    assert {one.text.casefold() for one in held}.isdisjoint(one.text.casefold() for one in trained)


@pytest.mark.parametrize("language", LANGUAGES)
def test_most_jottings_on_unseen_themes_are_filed_and_rightly(language):
    real = [one for one in read_file(HELD_OUT) if one.language == language and one.label in SECTIONS]
    verdicts = [section == one.label for one in real if (section := Guesser.load().section(one.text))]
    assert len(verdicts) >= 0.6 * len(real)
    assert sum(verdicts) >= 0.9 * len(verdicts)


def test_most_unseen_chatter_and_other_languages_are_left():
    left = [Guesser.load().section(one.text) is None for one in read_file(HELD_OUT) if one.label == "leave"]
    assert sum(left) >= 0.9 * len(left) > 0


def test_a_guess_under_the_threshold_is_withheld():
    text, weights = "Call the plumber tomorrow", decode(SHIPPED)
    chance = Guesser(weights).best_guess(text).chance
    assert Guesser(weights._replace(threshold=chance)).section(text) == "actions"
    assert Guesser(weights._replace(threshold=chance + 1e-9)).section(text) is None


def test_weights_survive_their_file():
    model = Linear(["keep", "leave"], [0, 100], {"w été": [0, -200]})
    weights = Weights("digest", 0.8, model, model, model)
    assert decode(encode(weights)) == weights
    assert model.chances({"w été": 0.5, "w unseen": 1.0}) == {"keep": 0.5, "leave": 0.5}


@pytest.mark.parametrize(
    "data",
    [b"", SHIPPED[:1000], *(zlib.compress(json.dumps(value).encode()) for value in (7, [FORMAT + 1], [FORMAT, "", 1]))],
    ids=["empty", "cut short", "no list", "another format", "no models"],
)
def test_damaged_weights_are_refused(data):
    with pytest.raises(ValueError, match="weights"):
        decode(data)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("don’t pay 45", "do not pay 90"),
        ("- payer l’école", "PAYER L'ECOLE"),
        ("re\u0301server", "réserver"),
        ("see https://example.org/a", "see [[a note]]"),
    ],
)
def test_typing_habits_give_the_same_tokens(one, other):
    assert [token.text for token in tokens_of(one)] == [token.text for token in tokens_of(other)]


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
