"""Telling an email, a chat or an article from jottings, and who speaks in it."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise, takewhile

from msgspec.structs import replace

from harnessd.languages import fold, meanings, pattern, words
from harnessd.note.addresses import read_address
from harnessd.note.markdown import HEADING
from harnessd.note.marks import read_mark
from harnessd.note.model import PASTE_CHARS, Block
from harnessd.note.tasks import task_of

_NAME = r"[^\W\d_][\w.'’-]{0,20}(?: [\w.'’-]{1,20}){0,2}?"
_LABEL = (
    r"^(?:#{1,6} |> ?)?\u200e?(?:[\[(]?\d[\d:/., -]{3,22}(?:[ \u202f]?[AaPp][Mm](?: -)?)?[\])]? )?[*_]{0,2}"
    rf"({_NAME})(?:(?: <speakers.said>)?(?: [\[(]\d[\d:]{{3,8}}[\])])?[*_]{{0,2}}[ \u00a0]?:[*_]{{0,2}}(?=\s|$)"
    # Slack and Discord write the name and the time on a line of their own.
    r"|(?:  +\[?| \[| — [^\n]{0,20}?)\d\d?:\d\d(?:[ \u202f]?[AP]M)?\]?$)"
)
# As WhatsApp and Telegram copy a message.
_EXPORTED = re.compile(
    r"\u200e?(?:\[(?=[^\]]*\d:\d\d)(?=[^\]]*\d[/.]\d)[^\]\n]{8,30}\]|[\d/.]{6,10},? \d\d?:\d\d[^\n]{0,4} -) "
)
_HEADER = r"^[> *_]{0,6}(<pastes.headers>)[*_]{0,2} ?:[*_]{0,2} *(\S.*)"
_SIGN_OFF = r"^[> ]{0,4}<pastes.sign_offs>(?:[,.!]? *$|, +\w[\w .'-]{0,30}$)"
_GREETING = r"[> ]{0,4}<pastes.greetings>(?![\w'-])"
# A greeting and whom it greets, set off from what follows.
_SALUTATION = rf"{_GREETING},?(?P<whom>(?: [\w.'&-]{{1,20}}){{0,4}}?) ?(?:(?P<stop>[,!:])|\.?$)"
_BARE_NAME = re.compile(
    r"[> ]{0,4}(?:[-–—~/]{1,2} ?)?((?:[^\W\d_]\.|[^\W\d_][\w'’-]{0,20})(?: [\w'’-]{1,20}\.?){0,2}?)"
    r"(?: [xX]{1,3}| [^\w\s]{1,3})?"
)
_HEADER_LINES = 8
_SIGNATURE_CHARS = 80
# In the heading above a document's text, which is a paste however short it is.
DOCUMENT_MARK = "📄"
_DOCUMENT = re.compile(rf"### {DOCUMENT_MARK} [^\n]+\.\w{{3,4}}$", re.MULTILINE)
# The blocks of a paste, each with its speaker.
_Speakers = list[str | None]


def is_assistant(speaker: str) -> bool:
    return fold(speaker) in words("speakers.assistants")


def is_the_writer(speaker: str | None) -> bool:
    return fold(speaker or "") in words("speakers.people")


def _is_speaker(name: str) -> bool:
    return is_assistant(name) or is_the_writer(name)


def mark_pastes(blocks: list[Block], rulers: list[int]) -> tuple[Block, ...]:
    marked: list[Block] = []
    for _, between_rulers in groupby(blocks, lambda block: bisect(rulers, block.start)):
        marked += _Run(list(between_rulers)).marked()
    return tuple(marked)


class _Run:
    """The blocks between two rulers."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        self._labels = [_labels(block.text) for block in blocks]
        counts = Counter(label for found in self._labels for _, label in found)
        # Any word can come before a colon: a name must come back, and be answered.
        recurring = {label for label, count in counts.items() if count > 1 and label[0].isupper()}
        self._speakers = {label for label in counts if _is_speaker(label)}
        if len(recurring | self._speakers) > 1:
            self._speakers |= recurring
        # Blocks before this one have been seen to start no chat.
        self._no_chat_until = 0

    def marked(self) -> list[Block]:
        blocks = self._blocks
        done: list[Block] = []
        while (first := len(done)) < len(blocks):
            if speakers := self._document(first) or self._email(first) or self._long_paste(first) or self._chat(first):
                span = (blocks[first].start, blocks[first + len(speakers) - 1].end)
                done += [
                    replace(blocks[number], in_paste=True, speaker=speaker, paste_range=span)
                    for number, speaker in enumerate(speakers, first)
                ]
            else:
                done.append(blocks[first])
        return done

    def _document(self, first: int) -> _Speakers:
        """To the ruler. Nobody in it is the writer, whatever its lines begin with."""
        if not is_document(self._blocks[first]):
            return []
        return (self._email(first)[:1] or [None]) * (len(self._blocks) - first)

    def _long_paste(self, first: int) -> _Speakers:
        """From a heading or a speaker's turn to the ruler."""
        blocks = self._blocks
        opens = any(label in self._speakers for _, label in self._labels[first]) or HEADING.match(blocks[first].text)
        is_long = blocks[-1].end - blocks[first].start > PASTE_CHARS
        return _by_turn(self._labels[first:], self._speakers) if opens and is_long else []

    def _chat(self, first: int) -> _Speakers:
        """Turns that follow one another. An assistant's runs on, up to a block that the person has marked."""
        if first < self._no_chat_until or not self._labels[first]:
            return []
        end, speaker = first, ""
        while end < len(self._blocks) and not _is_marked(self._blocks[end].text):
            runs_on = is_assistant(speaker) or (end > first and self._blocks[end - 1].text.rstrip("*_ ").endswith(":"))
            if not (self._labels[end] or runs_on):
                break
            speaker = self._labels[end][-1][1] if self._labels[end] else speaker
            end += 1
        self._no_chat_until = end
        text = "\n".join(block.text for block in self._blocks[first:end])
        names = [label for found in self._labels[first:end] for _, label in found if label[0].isupper()]
        is_exported = _EXPORTED.match(text) is not None
        answers = sum(one != other for one, other in pairwise(names))
        takes_turns = answers >= len(set(names)) > 1 or (answers and (any(map(_is_speaker, names)) or text[0] == "["))
        # `User: admin` over `Model: X200` is no conversation.
        if not (is_exported or (takes_turns and pattern(r"\?|\b<pastes.pronouns>\b").search(fold(_unlabelled(text))))):
            return []
        known = {name for name in names if _is_speaker(name)}
        return _by_turn(self._labels[first:end], known if len(known) > 1 else set(names))

    def _email(self, first: int) -> _Speakers:
        """From its headers or its greeting to its signature."""
        blocks = self._blocks
        headers = self._headers(first)
        if headers is None and not _greets(blocks[first].text):
            return []
        end, is_greeted = first + 1, headers is None or "\n\n" in blocks[first].text
        while (signature := _signature(blocks[end - 1].text)) is None and end < len(blocks):
            text = blocks[end].text
            is_more_headers = not is_greeted and end - first < _HEADER_LINES and _header(text)
            if not is_more_headers and (self._headers(end) is not None or (is_greeted and _greets(text))):
                break
            end, is_greeted = end + 1, not is_more_headers
        if signature is None:
            if headers is None:
                return _signed_by_name(blocks[first:end])
            end = next((number for number in range(first + 1, end) if _is_marked(blocks[number].text)), end)
        elif not signature and end < len(blocks) and (name := re.match(rf"{_NAME}$", blocks[end].text, re.MULTILINE)):
            signature, end = (name[0], end + 1) if name[0][0].isupper() else ("", end)
        sender = re.match(r'"?([^\W\d_][^<>@"\[(,]{0,40})', (headers or {}).get("sender") or signature or "")
        return [sender[1].strip() if sender else None] * (end - first)

    def _headers(self, first: int) -> dict[str, str] | None:
        """None unless an email opens here. `From:` over `To:` may be a journey."""
        text = self._blocks[first].text
        if ":" not in text and "--" not in text:
            return None
        lines = text.split("\n", _HEADER_LINES)[:_HEADER_LINES]
        if _header(text):
            lines += [line for block in self._blocks[first + 1 : first + 5] for line in block.text.split("\n")[:4]]
        found = dict(filter(None, map(_header, lines[:_HEADER_LINES])))
        is_mail = "sender" in found and ("subject" in found or "sent" in found or "@" in found["sender"])
        is_reply = pattern(r"[-> ]{0,12}<pastes.openings>").match(fold(lines[0][:200]))
        return found if is_mail or is_reply or found.keys() >= {"subject", "recipient"} else None


def _signed_by_name(blocks: list[Block]) -> _Speakers:
    """A name is a weak sign, so the greeting must be a real one, and the message read as one."""
    line = blocks[0].text.partition("\n")[0].rstrip()
    if (greeting := pattern(_SALUTATION).match(fold(line[:200]))) is None:
        return []
    whom = greeting["whom"].split()
    is_set_off = greeting["stop"] and not line[greeting.end() :]
    if len(whom) > 1 and not (is_set_off or line[: greeting.end()].rstrip(" ,!:").split()[-1][0].isupper()):
        return []
    blocks = list(takewhile(lambda block: not (read_mark(block.text) or task_of(block.text)), blocks))
    lines = [(count, each.strip()) for count, block in enumerate(blocks, 1) for each in block.text.split("\n")]
    lines = [(count, each) for count, each in [(1, line[greeting.end() :].strip()), *lines[1:]] if each]
    # It has a line of its own, or else ends the last sentence.
    ends = [(index, each) for index, (_, each) in enumerate(lines) if index]
    ends += (
        (index, re.split(r"[.!?] +", each)[-1]) for index, (_, each) in enumerate(lines) if re.search(r"[.!?] ", each)
    )
    for index, end in ends:
        if name := _signer(end):
            body = fold(" ".join(each for _, each in lines[: index + 1]))
            is_message = greeting["stop"] == "," or pattern(r"\?|\b(?:<pastes.pronouns>|<pastes.promises>)\b").search(
                body
            )
            return [name] * lines[index][0] if is_message else []
    return []


def _signer(line: str) -> str | None:
    """The name in `Sam`, `- Sam x` or `LG Max`."""
    if len(line) > _SIGNATURE_CHARS:
        return None
    sign_off = pattern(r"[> ]{0,4}<pastes.sign_offs>[,!.]? +").match(fold(line))
    name = _BARE_NAME.fullmatch(line.split(maxsplit=len(sign_off[0].split()))[-1] if sign_off else line)
    if name is None:
        return None
    parts = name[1].split()
    return name[1] if (sign_off and len(parts) == 1) or (parts[0][0].isupper() and parts[-1][0].isupper()) else None


def as_drafts(blocks: Iterable[Block]) -> list[list[Block]]:
    """The blocks as a person counts them: a paste is one draft, and a document's link is part of it."""
    drafts: list[list[Block]] = []
    for block in blocks:
        above = drafts[-1][-1] if drafts else None
        if above and block.in_paste and (above.paste_range == block.paste_range or is_link_to(above, block)):
            drafts[-1].append(block)
        else:
            drafts.append([block])
    return drafts


def is_document(block: Block) -> bool:
    """Whether a document's text begins with it."""
    return _DOCUMENT.match(block.text) is not None


def is_link_to(link: Block, document: Block) -> bool:
    """Whether it is the link to a document's original, as a capture writes it."""
    name = document.text.partition("\n")[0].partition(f"{DOCUMENT_MARK} ")[2]
    return is_document(document) and link.text.startswith(f"[{name}](") and "\n" not in link.text


def _by_turn(labels: Sequence[list[tuple[int, str]]], speakers: set[str]) -> _Speakers:
    found: _Speakers = []
    speaker = None
    for of_block in labels:
        turns = [(offset, label) for offset, label in of_block if label in speakers]
        if turns and (speaker is None or turns[0][0] == 0):
            speaker = turns[0][1]
        found.append(speaker)
        speaker = turns[-1][1] if turns else speaker
    return found


def _labels(text: str) -> list[tuple[int, str]]:
    found = [(label.start(), label[1]) for label in pattern(_LABEL, re.MULTILINE).finditer(text)] if ":" in text else []
    others = ("marks", "speakers.nobody", "pastes.headers")
    found = [(offset, label) for offset, label in found if not any(fold(label) in words(key) for key in others)]
    first_line = text.partition("\n")[0]
    # Exports also write the speaker as a heading, with no colon.
    if (heading := HEADING.match(first_line)) and _is_speaker(name := first_line[heading.end() :].strip()):
        found.insert(0, (0, name))
    return found


def _unlabelled(text: str) -> str:
    return pattern(_LABEL, re.MULTILINE).sub("", text)


def _is_marked(text: str) -> bool:
    return bool(read_mark(text) or task_of(text) or read_address(text))


def _header(text: str) -> tuple[str, str] | None:
    """What the first line gives, such as the `sender`, with its value."""
    line = text[:200].partition("\n")[0]
    found = pattern(_HEADER).match(fold(line))
    return (meanings("pastes.headers")[found[1]], line.partition(":")[2].strip("*_ \u00a0")) if found else None


def _greets(text: str) -> bool:
    return pattern(_GREETING).match(fold(text[:30])) is not None


def _signature(text: str) -> str | None:
    """The name under a sign-off, if the block has it. None when it has no sign-off."""
    for line, below in pairwise([*text.split("\n"), ""]):
        if len(line) < 120 and pattern(_SIGN_OFF).match(fold(line)):
            return line.partition(",")[2].strip() or below.strip("> ")
    return None
