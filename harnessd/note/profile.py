"""What a note is about, for choosing the theme of a jotting: its names, tags, headings and words."""

import re
from collections import Counter

from msgspec import Struct

from harnessd.languages import fold
from harnessd.note.outline import Outline

_MAX_CHARS = 200_000
_MAIN_WORDS = 150
_WORD = re.compile(r"[^\W\d_][^\W_]++")
# A capital that the start of a sentence does not explain; letters with digits; or someone who does something.
_NAME = re.compile(
    r"(?<=[a-zß-ÿ\d,)] )[^\W\d_a-zß-ÿ][^\W_]{2,}+|\b[A-Z]++\d[^\W_]++|\b[A-Z][a-z]{2,}+(?= [a-z]+s (?:the|a|to|on|\d))"
)
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]++)")
_TAGS_KEY = re.compile(r"(?im)^tags?:([^\n]*+(?>\n[ \t]*+- [^\n]*+)*+)")
_NOT_WORDS = re.compile(r"\w++://\S++|%%.*?%%|<[^<>\n]*+>|\[(?:secret|private)\]")


class Profile(Struct, frozen=True):
    tags: tuple[str, ...]
    headings: tuple[str, ...]
    # As `stems_of` gives them: the people, places and things that it names; and its words, the commonest first.
    names: frozenset[str]
    main_words: tuple[str, ...]
    # All of them, between spaces, which takes a tenth of the memory of a set.
    stems: str

    def has(self, stem: str) -> bool:
        return f" {stem} " in self.stems


def words_in(text: str) -> list[str]:
    """Without capitals or accents."""
    return _WORD.findall(fold(_NOT_WORDS.sub(" ", text)))


def stem_of(word: str) -> str:
    return word[:-1] if len(word) > 3 and word[-1] in "sx" else word


def profile_of(outline: Outline, body_start: int) -> Profile:
    """Its drafts are not yet its own."""
    titles = [title for title in outline.titles if title.role != "incoming"]
    end = outline.titles[-1].start if len(titles) < len(outline.titles) else len(outline.text)
    body = outline.text[body_start:end][:_MAX_CHARS]
    listed = " ".join(_TAGS_KEY.findall(outline.text, 0, body_start))
    tags = [*re.findall(r"\w[\w/-]+", listed), *_TAG.findall(body)]
    headings = [title.text for title in titles if title.role is None and title.level > 1]
    counts = Counter(words_in(" ".join([*tags, *headings, body])))
    counts -= Counter(words_in(" ".join(title.text for title in titles if title.role)))
    names = {stem_of(word) for name in _NAME.findall(body) for word in words_in(name)}
    return Profile(
        tuple(dict.fromkeys(tags))[:20],
        tuple(dict.fromkeys(headings))[:20],
        frozenset(names),
        tuple(word for word, _ in counts.most_common(_MAIN_WORDS)),
        f" {' '.join({stem_of(word) for word in counts})} ",
    )
