"""Another person's text, made harmless to the note that takes it in."""

import re

from harnessd.note.markdown import RULER, Enclosures

# What an editor would run, fetch, embed or hide: HTML, embeds, wikilinks, comments, inline queries, a fence's language.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?%])(?![^\s<>]*(?:@|://)[^\s<>]*>)|(?<=[!\[])\[|(?<=%)%|`(?=\$?=)")
_FENCE_LANGUAGE = re.compile(r"^([ \t>*+-]*+(?:`{3,}+|~{3,}+))[^`\n]*+$", re.MULTILINE)
# These would act on the whole note, or send a paragraph to another theme.
_NOT_THE_WRITERS = re.compile(r"^([ \t>*+-]*+)(?=@\w|\[[^\]\n]{1,200}\]:|\[.\] |\$\$|<{7}|={7})", re.MULTILINE)


def inert(text: str) -> str:
    """It runs nothing, addresses no theme, ends no paste, and leaves no fence open."""
    lines, enclosures = [], Enclosures()
    for line in _FENCE_LANGUAGE.sub(r"\1", text).split("\n"):
        if not enclosures.fence:
            line = "" if RULER.match(line) else _NOT_THE_WRITERS.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line))
        enclosures.feed(line)
        lines.append(line.rstrip())
    return "\n".join([*lines, enclosures.fence])
