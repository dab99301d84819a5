"""Cutting an unmarked block into the jottings it holds."""

import re
from collections.abc import Callable

from harnessd.engines.builtin.guess.guesser import MAX_CHARS
from harnessd.engines.builtin.guess.words import is_grammar_word, tokens_of
from harnessd.engines.builtin.jotting import Jotting, as_task
from harnessd.note.markdown import LIST_MARKER
from harnessd.note.model import Section
from harnessd.note.pastes import PASTE_CHARS, is_assistant

# The section of one jotting, or None when in doubt.
SectionOf = Callable[[str], Section | None]

# Code, tables, quotes, headings and HTML are seldom the writer's own jottings; other checkboxes have their own meaning.
_NOT_PROSE = re.compile(
    r"```|~~~|^[ \t]*+(?:[|>]|#{1,6}\s|<[A-Za-z!/]|(?:[-*+] +)?\[.\] |[=-]++[ \t]*+$)", re.MULTILINE
)
_LABEL = re.compile(r"^[-*_ ]{0,4}(\w[\w ]{0,12}?)(?: said| a dit)?[*_]{0,2}[ \u00a0]?:", re.MULTILINE)
# Three letters before the stop rule out most abbreviations.
_SENTENCE_GAP = re.compile(r"(?<=[a-zà-ÿ\d]{3}[.!?])(?<!etc\.)(?<!Prof\.)(?<!approx\.) +(?=[A-ZÀ-Ý])")
_ENCLOSED = re.compile(r"[\"«“`(\[]|%%|<!--")
_CARRIES_ON = re.compile(
    r"(?:and|but|or|so|because|which|unless|otherwise|then|except|until|only|if not"
    r"|et(?! si\b)|mais|ou|donc|car|parce|sinon|puis|sauf|qui|que|seulement)\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|he|him|his|she|her|they|them|their|that|those|there|one|both|elles?|ils|lui|leurs?|ça|cela|celui|celle"
    r"|il(?! (?:faut|faudra|faudrait|y a)\b)|c(?=['’])|(?:le|la|les|en|y) \w+(?:er|ir|re)|l['’]\w+(?:er|ir|re))\b",
    re.IGNORECASE,
)
_WRAPPED_CHARS = 60


def guess_jottings(text: str, section_of: SectionOf) -> list[Jotting]:
    """Every word of the text, in order, or nothing when any part is in doubt."""
    if len(text) > PASTE_CHARS or _NOT_PROSE.search(text) or quotes_assistant(text):
        return []
    jottings: list[Jotting] = []
    for passage in _passages(text):
        if not (found := _read_passage(passage, section_of)):
            return []
        jottings += found
    return jottings


def quotes_assistant(text: str) -> bool:
    return any(map(is_assistant, _LABEL.findall(text)))


def _passages(text: str) -> list[str]:
    """Lines, each with those that carry it on."""
    groups: list[list[str]] = []
    for line in text.split("\n"):
        if groups and _continues(groups[-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return ["\n".join(group) for group in groups]


def _continues(group: list[str], line: str) -> bool:
    above = group[-1].rstrip()
    if not line[:1].strip() or group[0].rstrip(" *_").endswith(":"):
        return True
    if LIST_MARKER.match(line):
        # A list belongs to the line that introduces it.
        return not LIST_MARKER.match(group[0])
    if above.endswith((".", "!", "?")):
        return bool(_CARRIES_ON.match(line))
    last = tokens_of(above[-40:])[-1:]
    is_cut = above.endswith(",") or any(_dangles(token.text) for token in last)
    return is_cut or bool(_CARRIES_ON.match(line)) or (len(above) >= _WRAPPED_CHARS and line[0].islower())


def _dangles(word: str) -> bool:
    ends_a_phrase = word in ("it", "them", "him", "her", "me", "us", "up", "out", "off", "back", "again", "now", "ca")
    return is_grammar_word(word) and not ends_a_phrase


def _read_passage(text: str, section_of: SectionOf) -> list[Jotting]:
    if len(text) > MAX_CHARS:
        return []
    sentences = _SENTENCE_GAP.split(text)
    sections = [section_of(sentence) for sentence in sentences]
    if len(set(sections)) > 1 and all(sections) and _stand_alone(text, sentences):
        return [_jotting(section, sentence) for section, sentence in zip(sections, sentences, strict=True) if section]
    whole = section_of(text) if len(sentences) > 1 else sections[0]
    # A fact may explain a task or an idea, but a task must not be buried in either, nor an idea become one.
    return [_jotting(whole, text)] if whole and set(sections) <= {whole, "context", None} else []


def _stand_alone(text: str, sentences: list[str]) -> bool:
    if "\n" in text or _ENCLOSED.search(text):
        return False
    return not any(_CARRIES_ON.match(sentence) or _POINTS_BACK.search(sentence) for sentence in sentences[1:])


def _jotting(section: Section, text: str) -> Jotting:
    first, *rest = text.split("\n")
    if rest and not LIST_MARKER.match(first):
        # Indented, the lines are one item with the first.
        text = "\n  ".join([f"- {first}", *rest])
    return Jotting(section, as_task(text) if section == "actions" else text)
