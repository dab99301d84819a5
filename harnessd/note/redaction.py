"""Secrets in a whole text, for reports that go by line numbers."""

from harnessd.note.secrets import MASK, Secret, Secrets, passages_of
from harnessd.note.splice import Splice, apply_splices


def secret_lines(text: str) -> list[tuple[int, str]]:
    """The line and the kind of each secret."""
    found, line, counted = [], 1, 0
    for secret in _unreleased(text):
        line, counted = line + text.count("\n", counted, secret.start), secret.start
        found.append((line, secret.kind))
    return found


def masked_lines(text: str) -> str:
    """With every line where it was, even where a secret spans several."""
    masks = (
        Splice(secret.start, secret.end, "\n".join([MASK] * (1 + text.count("\n", secret.start, secret.end))))
        for secret in _unreleased(text)
    )
    return apply_splices(text, masks)


def _unreleased(text: str) -> list[Secret]:
    secrets = Secrets(text)
    return list(dict.fromkeys(secret for start, end in passages_of(text) for secret in secrets.within(start, end)))
