"""What the models see of a jotting. Training and guessing share this one definition."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise

from harnessd.engines.builtin.guess.grammar import is_finite, is_order, with_nouns
from harnessd.engines.builtin.guess.words import Token, cues_in, is_foreign_word, is_listed

Features = dict[str, float]

_BREAKS = frozenset({",", ".", ";", ":", "?", "!", "(", "\n", "—", "–", "..", "->", "=>", "→"})
# A clause's real first word comes after these.
_OPENERS = frozenset(
    {"so", "and", "then", "also", "ok", "oh", "um", "please", "pls", "donc", "et", "puis", "bon", "euh"}
)
_TELLING_KINDS = frozenset(
    {"<weekday>", "<soon>", "<number>", "<money>", "<past>", "<ed>", "<conditional>", "?", "ou", "or"}
)
_LONGEST_WORD = 24


def section_features(tokens: Sequence[Token]) -> Features:
    tokens = with_nouns(tokens)
    words = ["^", *(token.text for token in tokens), "$"]
    kinds = ["^", *(token.kind for token in tokens), "$"]
    return {
        **_family("w", 1.0, [*words[1:-1], *_runs(words, 2)]),
        **_family("k", 1.0, [*kinds[1:-1], *_runs(kinds, 2), *_runs(kinds, 3)]),
        **_family("c", 1.0, _letter_runs(tokens, (3, 4, 5))),
        **{f"s {name}": 0.3 for name in _shape(tokens)},
    }


def language_features(tokens: Sequence[Token]) -> Features:
    words = [token.text for token in tokens if token.is_word]
    return {
        **_family("w", 0.7, words),
        **_family("c", 1.0, _letter_runs(tokens, (1, 2, 3, 4))),
        "listed": sum(map(is_listed, words)) / max(len(words), 1),
        "foreign": 4 * sum(map(is_foreign_word, words)) / max(len(words), 1),
    }


def _letter_runs(tokens: Sequence[Token], sizes: Sequence[int]) -> Iterator[str]:
    for token in tokens:
        if token.is_word:
            word = f" {token.text[:_LONGEST_WORD]} "
            yield from (word[start : start + size] for size in sizes for start in range(len(word) - size + 1))


def _family(prefix: str, length: float, names: Iterable[str]) -> Features:
    """Scaled to a fixed length, so that a long jotting is not surer for being long."""
    distinct = dict.fromkeys(names)
    value = length / max(len(distinct), 1) ** 0.5
    return {f"{prefix} {name}": value for name in distinct}


def _runs(names: Sequence[str], size: int) -> list[str]:
    return [" ".join(names[start : start + size]) for start in range(len(names) - size + 1)]


def _shape(tokens: Sequence[Token]) -> Iterator[str]:
    """How the jotting and its clauses open, and which cues it holds, alone and in pairs."""
    if not tokens:
        return
    clauses = _clauses(tokens)
    signs = {token.kind for token in tokens} & _TELLING_KINDS
    for number, clause in enumerate(clauses):
        place = "later" if number else "first"
        signs.add(f"{place} {clause[0].kind}")
        yield f"{place} {' '.join(token.kind for token in clause[:2])} …"
        signs.add(f"{place} {_mood(clause)}")
        yield f"opens {clause[0].text}"
        yield f"opens {clause[0].kind}"
    for position, group in cues_in(tokens):
        signs.add(group)
        yield f"has {group}"
        if position == 0:
            yield f"opens with {group}"
    yield from (f"has {token.kind}" for token in tokens if token.kind.startswith("<"))
    yield from (f"à {after.kind}" for before, after in pairwise(tokens) if before.kind == "à")
    yield from signs
    yield from (f"{one} & {other}" for one, other in combinations(sorted(signs), 2))
    yield f"fillers {3 * sum(token.kind == '<filler>' for token in tokens) // len(tokens)}"
    yield f"moods {' '.join(map(_mood, clauses[:3]))}"
    yield f"ends {tokens[-1].kind}"
    yield f"length {len(tokens).bit_length()}"


def _mood(clause: Sequence[Token]) -> str:
    if is_order(clause):
        return "order"
    return "statement" if any(map(is_finite, clause)) else "fragment"


def _clauses(tokens: Sequence[Token]) -> list[list[Token]]:
    clauses: list[list[Token]] = [[]]
    for token in tokens:
        if token.text in _BREAKS or token.text in ("so", "donc"):
            clauses.append([])
        elif clauses[-1] or token.text not in _OPENERS:
            clauses[-1].append(token)
    return [clause for clause in clauses if clause]
