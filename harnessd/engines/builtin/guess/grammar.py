"""The little grammar it takes to tell "order the tiles" from "order was late"."""

from collections.abc import Sequence

from harnessd.engines.builtin.guess.words import Token

_VERBS = frozenset({"<verb>", "<errand>"})
_DETERMINERS = frozenset({"a", "an", "the", "my", "our", "your", "his", "their", "its", "every", "each", "no"})
_AUXILIARIES = frozenset(
    {"is", "are", "was", "were", "has", "had", "does", "did", "will", "can", "est", "sont", "etait", "ont", "avait"}
)
_FINITE = _AUXILIARIES | {"<past>", "<ed>", "<states>", "<said>", "<verb-s>", "<imperfect>", "am", "'re", "'m", "ai"}
_NOUN_LIKE = _VERBS | {"<plain>", "<noun>", "<s>", "<name>", "<number>", "-", "in"}
_SUBJECT_TOKENS = 3


def with_nouns(tokens: Sequence[Token]) -> list[Token]:
    """Most English verbs are nouns too, and only their neighbours tell which."""
    return [
        token._replace(kind="<plain>") if token.kind in _VERBS and _is_noun(tokens, position) else token
        for position, token in enumerate(tokens)
    ]


def is_finite(token: Token) -> bool:
    return token.kind in _FINITE


def is_order(clause: Sequence[Token]) -> bool:
    """Whether a clause opens with a bare verb, as in "call them" or "les appeler"."""
    kinds = [token.kind for token in clause[:2]]
    if kinds[0] in ("le", "la", "les", "l'", "lui", "leur", "en", "y", "à", "se", "s'", "me", "m'", "tout"):
        return kinds[-1] in _VERBS | {"<infinitive>", "faire"}
    return kinds[0] in _VERBS | {"<infinitive>", "faire", "get", "go", "do"}


def _is_noun(tokens: Sequence[Token], position: int) -> bool:
    # "a" is also the French "à" typed without its accent, before an infinitive.
    if position and tokens[position - 1].kind in _DETERMINERS and not tokens[position].text.endswith(("er", "ir")):
        return True
    following = [token.kind for token in tokens[position + 1 : position + 1 + _SUBJECT_TOKENS]]
    if following[:1] in (["of"], ["<states>"]):
        return True
    verb = next((kind for kind in following if kind not in _NOUN_LIKE), None)
    return verb in _AUXILIARIES or verb in ("<past>", "<states>")
