"""Choosing the theme of a jotting, offline. Likeness only ranks: to move, it must name something of one theme alone."""

import math
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import mul
from typing import NamedTuple
from weakref import WeakKeyDictionary

from harnessd.engines.builtin.guess.vectors import DIMENSIONS, Vectors, dot
from harnessd.engines.builtin.guess.words import is_known, tokens_of
from harnessd.note.header import read_any_header
from harnessd.note.mentions import without_addressed
from harnessd.note.model import MalformedError, digest_of
from harnessd.note.outline import outline_of
from harnessd.note.profile import Profile, profile_of, stem_of, words_in
from harnessd.note.secrets import mask
from harnessd.tree.hold import HeldError, changed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import Workspace

Vector = tuple[float, ...]
SUGGESTIONS = 3
_MAX_WORDS = 40
_FOR_A_NAME, _FOR_A_WORD = 1.0, 0.15
# How much a theme's name says of it, beside all its words.
_NAME_WEIGHT = 1.5
# The vectors are stored with every component at one scale, though the first ones say the most.
_SCALES = [(number + 8) ** -0.5 for number in range(DIMENSIONS)]
_DESCRIPTION_CHARS = 400
_VERBS = ("<verb>", "<verb-s>", "<infinitive>", "<participle>", "<ing>", "<past>", "<ed>")


class Choice(NamedTuple):
    # Where it may be moved unasked, if anywhere.
    sure: Theme | None
    best: list[Theme]


class _Sign(NamedTuple):
    """What a jotting shares with one theme alone: a proper name or a rare word, an ordinary word, or its own name."""

    stems: frozenset[str]
    is_proper: bool
    is_ordinary: bool


class _Known(NamedTuple):
    digest: str
    profile: Profile
    # The words of its name and of each alias and tag.
    labels: list[frozenset[str]]
    vector: Sequence[float]


# By theme key. They hold the notes' words, so they are only ever in memory.
_cache: "WeakKeyDictionary[Workspace, dict[str, _Known]]" = WeakKeyDictionary()


class Router:
    def __init__(self, workspace: Workspace, tree: Tree) -> None:
        self._workspace = workspace
        self._tree = tree
        last, self._known = _cache.get(workspace, {}), {}
        for theme in (theme for theme in tree.without_sources if theme.takes_blocks):
            known = last.get(theme.key)
            with suppress(HeldError, MalformedError):
                self._known[theme.key] = known if known and known.digest == self._digest(theme) else self._read(theme)
        _cache[workspace] = self._known

    def choose(self, text: str) -> Choice:
        """A private theme may be suggested, and keeps a jotting that is likest to it from going elsewhere."""
        words = list(dict.fromkeys(words_in(text)))[:_MAX_WORDS]
        signs = self._signs(words)
        scores = self._scores(words)
        for key, each in signs.items():
            scores[key] += _FOR_A_WORD if each.is_ordinary else _FOR_A_NAME
        best = [self._tree.by_key[key] for key in _ranked(scores)[:SUGGESTIONS]]
        if not best or best[0].is_private or (sign := signs.get(best[0].key)) is None:
            return Choice(None, best)
        if any(not other.is_ordinary for key, other in signs.items() if key != best[0].key):
            return Choice(None, best)
        if sign.is_proper:
            return Choice(best[0], best)
        # "Good job" does not name the theme `job`: the rest of the jotting has to be of that theme too.
        rest = [word for word in words if stem_of(word) not in sign.stems]
        likest = _ranked(self._scores(rest))[: 1 if sign.is_ordinary else 2] if any(map(_weight, rest)) else []
        return Choice(best[0] if best[0].key in likest else None, best)

    def description(self, theme: Theme) -> str:
        """For a model that routes."""
        if (known := self._known.get(theme.key)) is None:
            return ""
        profile = known.profile
        parts = {
            "also called": theme.header.aliases,
            "tags": profile.tags[:6],
            "headings": profile.headings[:6],
            "about": list(_content(profile.main_words))[:30],
        }
        return "; ".join(f"{name}: {', '.join(words)}" for name, words in parts.items() if words)[:_DESCRIPTION_CHARS]

    def _signs(self, words: Sequence[str]) -> dict[str, _Sign]:
        """For each theme, the best that the words hold of what it alone has."""
        stems = set(map(stem_of, words))
        signs: dict[str, _Sign] = {}
        for word in (word for word in words if _weight(word) == 1):
            holders = [key for key, known in self._known.items() if known.profile.has(stem_of(word))]
            if len(holders) == 1 and not (holders[0] in signs and signs[holders[0]].is_proper):
                is_proper = stem_of(word) in self._known[holders[0]].profile.names or not is_known(word)
                signs[holders[0]] = _Sign(frozenset([stem_of(word)]), is_proper, not is_proper)
        for key, known in self._known.items():
            for label in (label for label in known.labels if label <= stems):
                is_proper = len(label) > 1 or not all(map(is_known, label)) or (key in signs and signs[key].is_proper)
                signs[key] = _Sign(label, is_proper, False)
        return signs

    def _scores(self, words: Sequence[str]) -> dict[str, float]:
        """How like each theme the jotting is as a whole, and in its likest word."""
        jotting, weighted = _mean(words), [(_vector(word), _weight(word)) for word in words if _weight(word)]
        return {
            key: dot(jotting, known.vector)
            + max((weight * dot(each, known.vector) for each, weight in weighted), default=0)
            for key, known in self._known.items()
        }

    def _digest(self, theme: Theme) -> str:
        return digest_of(repr((theme.facts.digest, theme.name, sorted(self._tree.private_names))).encode())

    def _read(self, theme: Theme) -> _Known:
        text = self._workspace.outline(theme).text
        if digest_of(text.encode()) != theme.facts.digest:
            # Other bytes than those surveyed may have made it private.
            _, now, note = self._workspace.open(self._tree, theme)
            if now.tier != theme.tier:
                raise changed(theme.file)
            text = note.text
        text = mask(without_addressed(text, self._tree.private_names - {theme.name.lower()}, self._tree.by_address))
        profile = profile_of(outline_of(text.encode(), self._workspace.titles), read_any_header(text)[1])
        labels = [words_in(label) for label in (theme.name, *theme.header.aliases, *profile.tags)]
        name = _unit(_sum((_vector(word), 1) for label in labels for word in label))
        vector = _unit(_sum([(name, _NAME_WEIGHT), (_mean(_content(profile.main_words)), 1)]))
        stems = [frozenset(map(stem_of, label)) for label in labels if label]
        return _Known(self._digest(theme), profile, stems, array("f", vector))


def _ranked(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=lambda key: -scores[key])


def _content(words: Iterable[str]) -> Iterable[str]:
    return (word for word in words if _weight(word) > 0.3)


@lru_cache(maxsize=8192)
def _weight(word: str) -> float:
    """A thing tells its theme better than a verb does, and a verb better than a time or a filler."""
    kind = next((token.kind for token in tokens_of(word)), "")
    if len(word) < 3 or not kind.startswith("<"):
        return 0
    return 1 if kind in ("<plain>", "<name>", "<noun>", "<s>") else 0.6 if kind in _VERBS else 0.3


@lru_cache(maxsize=2048)
def _vector(word: str) -> Vector:
    """That of its longest start, for a word that is not known; empty if there is none."""
    starts = (word[:length] for length in range(len(word), min(3, len(word) - 1), -1))
    return _unit(list(map(mul, next(filter(None, map(Vectors.load().of, starts)), ()), _SCALES)))


def _mean(words: Iterable[str]) -> Vector:
    return _unit(_sum((_vector(word), _weight(word)) for word in words))


def _sum(weighted: Iterable[tuple[Vector, float]]) -> list[float]:
    rows = [(vector, weight) for vector, weight in weighted if vector and weight]
    weights = [weight for _, weight in rows]
    return [dot(column, weights) for column in zip(*(vector for vector, _ in rows), strict=True)] or [0] * DIMENSIONS


def _unit(numbers: Sequence[float]) -> Vector:
    length = math.hypot(*numbers) or 1
    return tuple(number / length for number in numbers)
