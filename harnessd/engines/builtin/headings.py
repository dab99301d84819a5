"""Finding the existing `###` heading that a jotting plainly belongs under."""

import re
from collections import defaultdict

from harnessd.engines.builtin.guess.words import is_grammar_word
from harnessd.languages import fold, pattern, words
from harnessd.note.secrets import MASK
from harnessd.plan.gates import heading_fault
from harnessd.plan.schema import Request

_WORD = re.compile(r"[^\W_]++")
_LINK = re.compile(r"https?://\S++")


class Headings:
    def __init__(self, request: Request) -> None:
        placed = [(item.section, item.heading) for item in request.items]
        placed += [(section, title) for section, _, title in (line.partition(": ") for line in request.outline or ())]
        self._subjects: defaultdict[str, list[tuple[set[str], str]]] = defaultdict(list)
        for section, title in dict.fromkeys(placed):
            if title and MASK not in title and not heading_fault(title):
                subjects = map(_stems, pattern(r"(?i)[,/&+]|\b<headings.and>\b").split(title))
                self._subjects[section] += [(subject, title) for subject in subjects if _is_subject(subject)]

    def of(self, section: str, text: str) -> str | None:
        """The one heading of the section whose subject the text names in full."""
        if not self._subjects[section]:
            return None
        stems = _stems(_LINK.sub("", text))
        named = [(subject, title) for subject, title in self._subjects[section] if subject <= stems]
        # "Kitchen floor" beats "Kitchen".
        titles = {title for subject, title in named if not any(subject < other for other, _ in named)}
        return titles.pop() if len(titles) == 1 else None


def _is_subject(stems: set[str]) -> bool:
    # "Get it done" does not belong under "Done".
    return any(len(stem) > 2 and not stem.isdigit() for stem in stems - words("headings.catch_alls"))


def _stems(text: str) -> set[str]:
    kept = (word for word in _WORD.findall(fold(text)) if not (is_grammar_word(word) or is_grammar_word(f"{word}'")))
    return {word[:-1] if len(word) > 3 and word[-1] in "sx" else word for word in kept}
