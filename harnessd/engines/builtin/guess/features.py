"""What the models see of a jotting. Training and guessing share this one definition."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from harnessd.engines.builtin.guess.vectors import DIMENSIONS, Vectors
from harnessd.engines.builtin.guess.words import Token, cues_in, grammar, is_foreign_word, is_known, without_typos

_VERBS = frozenset({"<verb>", "<errand>"})
_FINITE = {*grammar("auxiliaries"), *grammar("finite")}
_NOUN_LIKE = _VERBS.union(grammar("in-a-subject"))
_BARE_VERBS = _VERBS.union(grammar("bare-verbs"))
_SUBJECT_TOKENS = 3
Features = dict[str, float]

_BREAKS = frozenset({",", ".", ";", ":", "?", "!", "(", "\n", "—", "–", "..", "->", "=>", "→"})
_LONGEST_WORD = 24
_NO_VECTOR = [0] * DIMENSIONS


def with_nouns(tokens: Sequence[Token]) -> list[Token]:
    """Most English verbs are nouns too, and only their neighbours tell which."""
    return [
        token._replace(kind="<plain>") if token.kind in _VERBS and _is_noun(tokens, position) else token
        for position, token in enumerate(tokens)
    ]


def _is_finite(token: Token) -> bool:
    return token.kind in _FINITE


def is_order(clause: Sequence[Token]) -> bool:
    """Whether a clause opens with a bare verb, as in "call them" or "les appeler"."""
    kinds = [token.kind for token in clause[:2]]
    if kinds[0] in grammar("pronouns-before-a-verb"):
        return kinds[-1] in _BARE_VERBS
    return kinds[0] in _BARE_VERBS or kinds[0] in grammar("bare-verbs-if-first")


def _is_noun(tokens: Sequence[Token], position: int) -> bool:
    is_infinitive = tokens[position].text.endswith(grammar("infinitive-endings"))
    if position and tokens[position - 1].kind in grammar("determiners") and not is_infinitive:
        return True
    following = [token.kind for token in tokens[position + 1 : position + 1 + _SUBJECT_TOKENS]]
    if following and following[0] in grammar("after-a-noun"):
        return True
    verb = next((kind for kind in following if kind not in _NOUN_LIKE), None)
    return verb in grammar("auxiliaries") or verb in ("<past>", "<states>")


class Word(NamedTuple):
    vector: list[int]
    # Its spelling, ends, kind and cues.
    traits: list[str]


class Reading(NamedTuple):
    # Of the jotting as a whole.
    features: Features
    words: list[Word]

    def summary(self) -> list[float]:
        """The first word's vector, the last one's, and their sum over all words."""
        vectors = [word.vector for word in self.words]
        total = (sum(column) / len(vectors) ** 0.5 for column in zip(*vectors, strict=True))
        return [*vectors[0], *vectors[-1], *total]


def read(tokens: Sequence[Token]) -> Reading:
    """There must be a token."""
    tokens = without_typos(tokens)
    return Reading(_features(with_nouns(tokens)), _words(tokens))


def slot_of(name: str, slots: int) -> int:
    """Weights are found by a hash of their name, so that no table of names is kept in memory."""
    return zlib.crc32(name.encode(errors="replace")) % slots


def _features(tokens: Sequence[Token]) -> Features:
    words = ["^", *(token.text for token in tokens), "$"]
    kinds = ["^", *(token.kind for token in tokens), "$"]
    spelt = [token.text for token in tokens if token.is_word] or [""]
    return {
        **_family("w", [*words[1:-1], *_runs(words, 2)]),
        **_family("k", [*kinds[1:-1], *_runs(kinds, 2), *_runs(kinds, 3)]),
        **_family("c", _letter_runs(tokens)),
        **{f"s {name}": 0.3 for name in _shape(tokens)},
        f"unknown {4 * sum(not is_known(word) for word in spelt) // len(spelt)} of {min(len(spelt), 4)}": 1.0,
        f"foreign {min(sum(map(is_foreign_word, spelt)), 2)}": 1.0,
    }


def _words(tokens: Sequence[Token]) -> list[Word]:
    words = []
    for text, kind, is_word in tokens:
        vector = Vectors.load().of(text) if is_word else None
        traits = [f"word {text}", f"kind {kind}", f"end {text[-2:]}", f"ending {text[-3:]}", f"start {text[:3]}"]
        words.append(Word(vector or _NO_VECTOR, traits if vector or not is_word else [*traits, "unknown"]))
    for position, group in cues_in(tokens):
        words[position].traits.append(f"cue {group}")
    return words


def _letter_runs(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.is_word:
            word = f" {token.text[:_LONGEST_WORD]} "
            yield from (word[start : start + size] for size in (3, 4, 5) for start in range(len(word) - size + 1))


def _family(prefix: str, names: Iterable[str]) -> Features:
    """Scaled to a fixed length, so that a long jotting is not surer for being long."""
    distinct = dict.fromkeys(names)
    value = 1 / max(len(distinct), 1) ** 0.5
    return {f"{prefix} {name}": value for name in distinct}


def _runs(names: Sequence[str], size: int) -> list[str]:
    return [" ".join(names[start : start + size]) for start in range(len(names) - size + 1)]


def _shape(tokens: Sequence[Token]) -> Iterator[str]:
    """How the jotting and its clauses open, and which cues it holds, alone and in pairs."""
    clauses = _clauses(tokens)
    signs = {token.kind for token in tokens}.intersection(grammar("telling"))
    for number, clause in enumerate(clauses):
        place = "later" if number else "first"
        signs.add(f"{place} {clause[0].kind}")
        yield f"{place} {' '.join(token.kind for token in clause[:2])} …"
        signs.add(f"{place} {_mood(clause)}")
        yield f"opens {clause[0].text}"
        yield f"opens {clause[0].kind}"
        # French and Spanish put the verb first, and German last. Its ending tells a task from a thing done.
        yield f"opens …{clause[0].text[-2:]}"
        yield f"closes …{clause[-1].text[-2:]}"
        signs.add(f"closes {clause[-1].kind}")
    for position, group in cues_in(tokens):
        signs.add(group)
        yield f"has {group}"
        if position == 0:
            yield f"opens with {group}"
    yield from (f"has {token.kind}" for token in tokens if token.kind.startswith("<"))
    yield from (f"{before.kind} {after.kind}" for before, after in pairwise(tokens) if before.kind in grammar("to"))
    yield from signs
    yield from (f"{one} & {other}" for one, other in combinations(sorted(signs), 2))
    yield f"fillers {3 * sum(token.kind == '<filler>' for token in tokens) // len(tokens)}"
    yield f"moods {' '.join(map(_mood, clauses[:3]))}"
    yield f"ends {tokens[-1].kind}"
    yield f"length {len(tokens).bit_length()}"


def _mood(clause: Sequence[Token]) -> str:
    if is_order(clause):
        return "order"
    return "statement" if any(map(_is_finite, clause)) else "fragment"


def _clauses(tokens: Sequence[Token]) -> list[list[Token]]:
    clauses: list[list[Token]] = [[]]
    for token in tokens:
        if token.text in _BREAKS or token.text in grammar("clause-breaks"):
            clauses.append([])
        elif clauses[-1] or token.text not in grammar("openers"):
            clauses[-1].append(token)
    return [clause for clause in clauses if clause]
