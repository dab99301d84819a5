"""A whole block as the jottings to file, each with its heading, and the lines to leave."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from harnessd.engines.builtin.jotting import Jotting, SectionOf, by_guess, by_mark, quotes_assistant
from harnessd.engines.builtin.passages import LINK, Passage, is_label, is_marked, passages_of, points_back
from harnessd.languages import fold, pattern
from harnessd.note.addresses import address_among
from harnessd.note.blocks import read_incoming
from harnessd.note.chunks import Chunk, chunks_of
from harnessd.note.markdown import CODE_SPAN, HEADING
from harnessd.note.marks import read_mark, read_opening
from harnessd.note.model import PASTE_CHARS
from harnessd.note.tasks import GLUED_TASK, says_over, with_plain_bullets
from harnessd.note.titles import Titles
from harnessd.plan.gates import heading_fault
from harnessd.plan.render import opened_with, own_words, render_entry, structure_problem

MARKS = "`todo:`, `idea:` or `note:`"
NO_MARK = f"it does not say whether it is a task, an idea or a fact. Start it with {MARKS}"
_IN_DOUBT = f"it is not clear whether it is a task, an idea or a fact. Start it with {MARKS}"
_NOT_PROSE = f"a quote, a table, code or HTML is filed only if you say what it is. Type {MARKS} on the line above it"
_LEADS_A_LIST = (
    "its first line may be about the list. If so, end that line with `:`, and if not, add a blank line under it"
)
_QUALIFIED = (
    "one line may say when or whether the others are to be done. If so, start the first with `todo:` or `note:`, "
    "and if not, put a blank line between them"
)
_OVER = "it reads as a task, but its heading says that it is over. Start it with `done:` or `todo:`"
_RUN_IN = "Markdown reads one of its lines as part of the quote, table or footnote above. Add a blank line between them"
_ADDRESSED = "some of its lines are for other themes. Put a line of --- or a blank line above each"
_GLUED = "a task is glued to the end of another line. Put a line break before its `- [ ]`"
_TEMPLATE = "it holds a template's `<% %>` tag. Run the template, or delete the tag"
_SECTION = "a `#` or `##` title may be a section of yours or a plugin's. Make it `###`, or move it above Incoming"
_UNDERLINED = "an underlined title may be a section of yours. Write it with `###`, or move it above Incoming"
_BAD_HEADING = "its heading cannot be copied to a section. Make it a short, plain one, and not `Rules for agents`"
_LONE_HEADING = "it is a heading with nothing under it. Write under it, or delete it"
_SHAPE = "filed as it is, it would change the note's structure. Put it between two lines of ``` under `note:`"
_UNDERLINE = re.compile(r"\n(?:=++|-{3,}+)[ \t]*+(?:\n|$)")
_usual_titles = cache(Titles)


@dataclass
class Reading:
    jottings: list[tuple[str | None, Jotting]] = field(default_factory=list)
    # The lines that stay, from 0, and why the first of them do.
    staying: set[int] = field(default_factory=set)
    reason: str = ""


def read_block(text: str, section_of: SectionOf | None, themes: Collection[str] = ()) -> Reading:
    """With no `section_of`, nothing is guessed. A line for one of `themes` is left, to be a block of its own."""
    text, reading = with_plain_bullets(text), Reading()
    filed: set[int] = set()
    needed: set[int] = set()
    for headings, start, end, line in _stretches(text):
        heading = " / ".join(words for chunk in headings if (words := _words_of(chunk))) or None
        is_section = any(_level(chunk) < 3 and _words_of(chunk) for chunk in headings)
        is_over = any(says_over(_words_of(chunk)) for chunk in headings)
        blocks = read_incoming(text[start:end], 0, line, with_addresses=False).blocks
        for block in blocks:
            for passage, found in _read(block.text, block.line, None if is_section else section_of, themes):
                if is_section and not (read_mark(passage.text) and passage.chunks[0].kind == "text"):
                    found = _SECTION
                elif is_over and _is_guessed_task(passage, found):
                    found = _OVER
                if isinstance(found, str) or heading_fault(heading):
                    reading.reason = reading.reason or (found if isinstance(found, str) else _BAD_HEADING)
                    needed.update(chunk.line for chunk in headings if found != _ADDRESSED)
                else:
                    reading.jottings += [(heading, jotting) for jotting in found]
                    filed.update(passage.lines, (chunk.line for chunk in headings if _words_of(chunk)))
    lines = text.split("\n")
    left = {number for number, line in enumerate(lines) if line.strip() and (number in needed or number not in filed)}
    # The blank lines between two that stay.
    gaps = (range(above + 1, below) for above, below in pairwise(sorted(left)))
    reading.staying = left.union(*(gap for gap in gaps if not any(lines[number].strip() for number in gap)))
    reading.reason = reading.reason or (_LONE_HEADING if HEADING.match(lines[0]) else _IN_DOUBT)
    return reading


def _stretches(text: str) -> Iterator[tuple[list[Chunk], int, int, int]]:
    """What is under each heading: the headings that it is under, its range, and its first line."""
    path: list[Chunk] = []
    start = line = 0
    for chunk in chunks_of(text):
        if chunk.kind == "heading" and (chunk.indent < 2 or chunk.start == 0):
            yield path, start, chunk.start, line
            path = [*(above for above in path if _level(above) < _level(chunk)), chunk]
            start, line = chunk.end, chunk.line + text.count("\n", chunk.start, chunk.end)
    yield path, start, len(text), line


def _level(heading: Chunk) -> int:
    return len(heading.first.split()[0])


def _words_of(heading: Chunk) -> str:
    """Empty for a second Incoming title, which says nothing of what is under it."""
    words = re.sub(r"[ \t]#+$", "", heading.first.strip()[_level(heading) :]).strip()
    return "" if _level(heading) == 2 and _usual_titles().role_of(words) == "incoming" else words


def _read(
    text: str, line: int, section_of: SectionOf | None, themes: Collection[str]
) -> list[tuple[Passage, list[Jotting] | str]]:
    """Each passage with its jottings, or with the reason why it stays."""
    passages = passages_of(text, line, themes)
    tags = passages[0] if len(passages) > 1 and is_label(passages[0].text) else None
    passages = passages[tags is not None :]
    guesses = section_of if len(text) <= PASTE_CHARS and not quotes_assistant(text) else None
    found = [_verdict(passage, guesses, NO_MARK if section_of is None else _IN_DOUBT) for passage in passages]
    # Where most lines are in doubt, the text is of a kind that the guesses are no good for.
    is_unlike = sum(isinstance(verdict, str) for verdict in found) > max(2, len(found) // 2)
    staying: dict[int, str] = {}
    led = set()
    for index, passage in enumerate(passages):
        verdict, is_guessed = found[index], not is_marked(passage.chunks[0].first)
        above = staying.get(index - 1) or (found[index - 1] if index else [])
        leads = index == 1 and passages[0].chunks[0].kind == "text" and not passages[0].entries
        if isinstance(above, str) and passage.chunks[0].kind == "entry" and (leads or index - 1 in led):
            staying[index - 1] = staying[index] = _UNDERLINED if above == _UNDERLINED else _LEADS_A_LIST
            led.add(index)
        elif is_guessed and (is_unlike or (isinstance(above, str) and points_back(passage.text))):
            staying[index] = verdict if isinstance(verdict, str) else _IN_DOUBT
        elif is_guessed and _is_fragment(passage, found[max(0, index - 1) : index + 2], verdict):
            staying[index] = _IN_DOUBT
        follows_a_guess = index and not is_marked(passages[index - 1].chunks[0].first)
        if isinstance(verdict, str) and follows_a_guess and points_back(passage.text):
            staying.setdefault(index - 1, verdict)
    staying |= dict.fromkeys(_qualified(passages, found), _QUALIFIED)
    staying |= {index: _ADDRESSED for index, each in enumerate(passages) if address_among(each.text, themes)}
    read = [(passage, staying.get(index, found[index])) for index, passage in enumerate(passages)]
    if tags is None:
        return read
    if reason := next((verdict for _, verdict in read if isinstance(verdict, str)), None):
        return [(passage, reason) for passage in (tags, *passages)]
    tagged = [(passage, [_tagged(each, tags.text) for each in own]) for passage, own in read if isinstance(own, list)]
    return [(tags, []), *tagged]


def _is_guessed_task(passage: Passage, verdict: list[Jotting] | str) -> bool:
    is_task = isinstance(verdict, list) and any(jotting.section == "actions" for jotting in verdict)
    return is_task and not is_marked(passage.chunks[0].first)


def _qualified(passages: list[Passage], found: list[list[Jotting] | str]) -> Iterator[int]:
    """A condition, a "done" or a strikethrough on one line, with the tasks that it may be about."""
    for index, (passage, verdict) in enumerate(zip(passages, found, strict=True)):
        line = read_opening(passage.text).rest
        if "\n" in line or is_marked(passage.text):
            continue
        is_condition = pattern(r"<jottings.conditions>\b[^,;?]*+,?").fullmatch(fold(line))
        is_struck = line.startswith("~~") and line.count("~~") == 1
        if (is_condition and not _is_guessed_task(passage, verdict)) or is_struck or says_over(line):
            # A tick under a line is about that line.
            first = index - 1 if index and index == len(passages) - 1 and says_over(line) else index
            if any(_is_guessed_task(passages[each], found[each]) for each in range(first, len(passages))):
                yield from (each for each in range(first, len(passages)) if not is_marked(passages[each].text))
                return


def _is_fragment(passage: Passage, around: list[list[Jotting] | str], verdict: list[Jotting] | str) -> bool:
    """A few words that read as a fact, beside a doubtful line, may be part of an address or the like."""
    is_fact = isinstance(verdict, list) and verdict[0].section == "context" and not LINK.search(passage.text)
    return is_fact and len(passage.text.split()) < 4 and any(isinstance(each, str) for each in around)


def _verdict(passage: Passage, section_of: SectionOf | None, doubt: str) -> list[Jotting] | str:
    kinds = [chunk.kind for chunk in passage.chunks]
    prose = CODE_SPAN.sub("", "\n".join(chunk.first for chunk in chunks_of(passage.text) if chunk.kind != "unit"))
    marked_later = any(chunk.kind == "text" and is_marked(chunk.first) for chunk in passage.chunks[1:])
    faults = {
        _GLUED: GLUED_TASK.search(prose),
        _TEMPLATE: "<%" in prose and "%>" in passage.text,
        _RUN_IN: kinds[0] == "definition" or marked_later,
        _UNDERLINED: _UNDERLINE.search(prose) and not is_marked(passage.chunks[0].first),
    }
    if fault := next((fault for fault, is_found in faults.items() if is_found), None):
        return fault
    marked = by_mark(passage)
    jottings = [marked] if marked else by_guess(passage, section_of) if section_of else []
    if not jottings:
        return _NOT_PROSE if kinds[0] in ("quote", "table", "unit") else doubt
    jottings = [jotting._replace(text=own_words(jotting.text)) for jotting in jottings]
    return _SHAPE if any(structure_problem(render_entry(each.section, each.text)) for each in jottings) else jottings


def _tagged(jotting: Jotting, tags: str) -> Jotting:
    """A line of tags or a time is about each jotting under it. It goes in front, as plugins read the end."""
    return Jotting(jotting.section, opened_with(tags.strip(), render_entry(jotting.section, jotting.text)))
