"""Finding the one open task that `done: …` plainly names."""

import re
from collections.abc import Mapping
from itertools import pairwise, permutations
from typing import TypeVar

from harnessd.languages import fold, words
from harnessd.note.tasks import has_open_task, task_of

K = TypeVar("K")

_WORD = re.compile(r"[^\W_]++")
# What plugins and harnessd add to a task's words: tags, fields, dates, an anchor.
_FIELD = re.compile(r"[\[(][\w ]{1,40}::[^\])]*+[\])]|\([\w ]{1,20} \d{4}-\d\d-\d\d\)|\d{4}-\d\d-\d\d|(?<!\S)[#^]\S++")


def named_task(said: str, tasks: Mapping[K, tuple[str | None, str]]) -> K | None:
    """`tasks` has the heading and the text of each. Every word that is said must be the task's or its heading's."""
    wanted = _words_of(said)
    named, exact = [], []
    for key, (heading, text) in tasks.items():
        task = task_of(text)
        own = _words_of(text[task.words_start :].partition("\n")[0]) if task and task.is_open else set()
        known = own | _words_of(heading or "") if own else own
        if not own.isdisjoint(wanted) and all(any(_is_form_of(word, other) for other in known) for word in wanted):
            unsaid = {word for word in own if not any(_is_form_of(word, other) for other in wanted)}
            named.append((key, len(own) - len(unsaid), unsaid))
            exact += [named[-1]] * (not unsaid)
    if len(exact or named) != 1:
        return None
    key, count, unsaid = (exact or named)[0]
    text = tasks[key][1]
    # Half of "order and lay the tiles" is not all of it; and only its plugin can tick a task that recurs.
    # Nor does "gym" say what was done about it, or "gym class" that it was cancelled.
    is_partial = not unsaid.isdisjoint(words("headings.and") | words("jottings.calls_off")) or (count < 2 and unsaid)
    is_other = (said.rstrip().endswith("?") and "?" not in text) or _goes_another_way(said, text.partition("\n")[0])
    return None if is_partial or is_other or has_open_task(text.partition("\n")[2]) or "🔁" in text else key


def _goes_another_way(said: str, task: str) -> bool:
    def ends(text: str) -> dict[str, str]:
        spoken = [word for word in _WORD.findall(fold(text[:1000])) if word not in words("jottings.articles")]
        return {word: after for word, after in pairwise(spoken) if word in words("jottings.directions")}

    ours, theirs = ends(said), ends(task)
    swaps = permutations(ours.keys() & theirs.keys(), 2)
    return any(ours[one] == theirs[other] != ours[other] for one, other in swaps)


def _words_of(text: str) -> set[str]:
    return set(_WORD.findall(fold(_FIELD.sub(" ", text[:1000])))) - words("jottings.articles")


def _is_form_of(word: str, other: str) -> bool:
    """As "ordered" is of "order"."""
    if word[:3] != other[:3]:
        return False
    endings = words("jottings.endings") | {""}
    cuts = (cut for cut in range(3, len(word) + 1) if word[:cut] == other[:cut])
    return word == other or any({word[cut:], other[cut:]} <= endings for cut in cuts)
