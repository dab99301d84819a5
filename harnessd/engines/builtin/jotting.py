"""What a passage is: a task, a fact or an idea, by its mark or by a guess."""

import re
from collections.abc import Callable
from textwrap import dedent, indent
from typing import NamedTuple

from harnessd.engines.builtin.guess.guesser import MAX_CHARS
from harnessd.engines.builtin.passages import LINK, Passage, passages_of, points_back
from harnessd.languages import fold, pattern
from harnessd.note.blocks import NUMBER, is_lead_in
from harnessd.note.chunks import chunks_of
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import Section
from harnessd.note.pastes import is_assistant
from harnessd.note.tasks import has_open_task, read_finished, task_of
from harnessd.plan.render import under_bullet

# The section of one jotting, or None when in doubt.
SectionOf = Callable[[str], Section | None]

_CAPTION_WORDS = 6
_MAX_LINKS_CHARS = 20_000
# Code, tables, quotes and HTML are seldom the writer's own jottings.
_NOT_PROSE = re.compile(r"```|~~~|\$\$|^[ \t]*+(?:[|>]|#{1,6}\s|<[A-Za-z!/]|[=-]++[ \t]*+$)", re.MULTILINE)
_LABEL = r"(?m)^[-*_ ]{0,4}(\w[\w ]{0,12}?)(?: <speakers.said>)?[*_]{0,2}[ \u00a0]?:"
# Three letters before the stop rule out most abbreviations.
_SENTENCE_GAP = re.compile(r"(?<=[a-zà-ÿ\d]{3}[.!?])(?<!etc\.)(?<!Prof\.)(?<!approx\.) +(?=[A-ZÀ-Ý])")
_ENCLOSED = re.compile(r"[\"«“`(\[*_<]|%%|==|~~| \^")


class Jotting(NamedTuple):
    section: Section
    text: str
    # The task that it says is finished, in the writer's words.
    finished: str = ""


def by_mark(passage: Passage) -> Jotting | None:
    text, (first, *others) = passage.text, passage.chunks
    line, _, below = text.partition("\n")
    if task := task_of(text):
        is_open = task.is_open or has_open_task(below)
        return Jotting("actions" if is_open else "context", text)
    mark = read_mark(text)
    if mark and len(passage.entries) > 1 and NUMBER.match(text):
        return Jotting(mark.section, "".join(map(_without_mark, _steps_of(passage))))
    if (finished := read_finished(text)) and ((mark and mark.is_kept) or not has_open_task(below)):
        return Jotting("context", text, finished.task)
    if mark is None:
        is_checklist = passage.entries and all(task_of(chunk.first) for chunk in others if chunk.kind != "anchor")
        if others and is_checklist and is_lead_in(first.first):
            return Jotting("actions" if has_open_task(below) else "context", under_bullet("- ", text))
        links = (read_opening(line).rest.strip() for line in text.split("\n"))
        return Jotting("context", text) if len(text) < _MAX_LINKS_CHARS and all(map(LINK.fullmatch, links)) else None
    if mark.kind == "context":
        # The mark stays, since it is what says that this was decided.
        return Jotting("context", text)
    if read_mark(line) is None:
        # Short lines under a mark that stands alone are a list.
        is_list = all(each.kind == "text" and len(each.first) < 40 for each in others) and not points_back(below)
        rest = indent(mark.rest, "- ") if is_list and len(others) == mark.rest.count("\n") + 1 > 1 else mark.rest
        return Jotting(mark.section, as_task(rest) if mark.section == "actions" else rest)
    # Its own bullet keeps its other lines in place.
    bullet = (read_opening(line).bullet if below else "") or "- "
    box = "[ ] " if mark.section == "actions" and not task_of(f"- {mark.rest}") else ""
    is_placed = first.kind == "entry" and below
    return Jotting(mark.section, bullet + box + mark.rest if is_placed else under_bullet(bullet + box, mark.rest))


def as_task(text: str) -> str:
    """Text with a checkbox; on each entry, if it is a list."""
    chunks = list(chunks_of(text))
    if not chunks or chunks[0].kind in ("unit", "table"):
        return text
    if chunks[0].kind != "entry":
        return under_bullet("- [ ] ", text)
    pieces = []
    for chunk in chunks:
        piece = text[chunk.start : chunk.end]
        is_bare = chunk.kind == "entry" and chunk.indent <= chunks[0].indent and not task_of(piece)
        cut = len(read_opening(piece).bullet)
        pieces.append(f"{piece[:cut]}[ ] {piece[cut:]}" if is_bare else piece)
    return "".join(pieces)


def by_guess(passage: Passage, section_of: SectionOf) -> list[Jotting]:
    """Every word of the passage, in order, or nothing when any part is in doubt."""
    text = passage.text
    if (
        _NOT_PROSE.search(text)
        or any(chunk.kind in ("unit", "table") for chunk in passage.chunks)
        or quotes_assistant(text)
    ):
        return []
    if len(passage.entries) > 1 and NUMBER.match(text):
        return _steps(passage, section_of)
    if len(text) > MAX_CHARS:
        return []
    if has_open_task(text):
        return [Jotting("actions", text if passage.chunks[0].kind == "entry" else under_bullet("- ", text))]
    opening = read_opening(text)
    sentences = _SENTENCE_GAP.split(opening.rest)
    sections = [_section(sentence, section_of) for sentence in sentences]
    stand_alone = not ("\n" in text or _ENCLOSED.search(text) or any(map(points_back, sentences[1:])))
    if len(set(sections)) > 1 and all(sections) and stand_alone:
        sentences[0] = opening.stamp + sentences[0]
        return [_jotting(section, sentence) for section, sentence in zip(sections, sentences, strict=True) if section]
    whole = _section(opening.rest, section_of) if len(sentences) > 1 else sections[0]
    # A fact may explain a task or an idea, but a task must not be buried in either, nor an idea become one.
    return [_jotting(whole, text)] if whole and set(sections) <= {whole, "context", None} else []


def quotes_assistant(text: str) -> bool:
    return any(map(is_assistant, pattern(_LABEL).findall(text)))


def _section(text: str, section_of: SectionOf) -> Section | None:
    if pattern(r"<jottings.needless>\b").match(fold(text)):
        return "context"
    caption, links = LINK.subn("", text)
    return section_of(text) or ("context" if links and len(caption.split()) <= _CAPTION_WORDS else None)


def _steps(passage: Passage, section_of: SectionOf) -> list[Jotting]:
    """A numbered list goes to one section. Among steps to take, a remark has no checkbox."""
    text, steps = passage.text, _steps_of(passage)
    sections = []
    for step in steps:
        marked = by_mark(passages_of(dedent(step))[0])
        sections.append(marked.section if marked else _section(read_opening(step).rest.strip(), section_of))
    if len(set(sections)) == 1 and sections[0] in ("context", "ideas"):
        return [Jotting(sections[0], text)]
    if "ideas" in sections or sections.count("actions") <= sections.count(None):
        return []
    pairs = zip(map(_without_mark, steps), sections, strict=True)
    boxed = (step if section == "context" else as_task(step) for step, section in pairs)
    return [Jotting("actions", "".join(boxed))]


def _steps_of(passage: Passage) -> list[str]:
    starts = [entry.start - passage.chunks[0].start for entry in passage.entries]
    return [passage.text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _without_mark(step: str) -> str:
    mark = read_mark(step)
    if mark is None or mark.is_kept:
        return step
    bare = read_opening(step).bullet + mark.rest
    return as_task(bare) if mark.section == "actions" else bare


def _jotting(section: Section, text: str) -> Jotting:
    return Jotting(section, as_task(text) if section == "actions" else text)
