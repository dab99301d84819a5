"""Values that must be kept to the letter: code, links, embeds, addresses, tags, and what other tools read in a line."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import unquote

from harnessd.note.markdown import CODE_SPAN, Enclosures
from harnessd.note.titles import name_key
from harnessd.plan.values.value import Atom, Kind, Value, value

_TASKS_FIELD = (
    r"(?:[📅📆🗓⏳⌛🛫➕✅❌]\ufe0f? {0,3}\d{4}-\d\d-\d\d|[⏫🔼🔽🔺⏬]\ufe0f?"
    r"|🔁\ufe0f? {0,3}[A-Za-z0-9, !]{0,80}[A-Za-z0-9!]|[🆔⛔🏁]\ufe0f? {0,3}[\w,-]{1,80})"
)
_INLINE_FIELD = r"[\[(](?P<key>[^\[\]()\n:]{1,50})::(?>[^\[\]()\n]|\[\[|\]\](?!\s|$)){0,200}+[\])]"
_COMMENT = r"<!--(?s:.){0,2000}?-->|%%(?s:.){0,2000}?%%|<%(?s:.){0,2000}?%>"
_BLOCK_ID = r"(?<!\S)\^[A-Za-z0-9-]{1,100}"
_LAST = re.compile(rf"(?:{_TASKS_FIELD}|{_INLINE_FIELD}|{_COMMENT}|{_BLOCK_ID}|(?<!\S)#[\w/-]{{1,100}})\s*$")
_FIELDS = (
    re.compile(rf"(?=(?P<key>.)){_TASKS_FIELD}"),
    re.compile(_INLINE_FIELD),
    re.compile(r"(?<![\w\[(:-])(?P<key>[\w-]{1,50})::(?= )[^\n\[\]()]{0,200}"),
    re.compile(r"(?P<key>SCHEDULED|DEADLINE): <[^<>\n]{1,50}>"),
    re.compile(r"(?P<key>@@?)\{[^{}\n]{1,30}\}"),
)
_LONGEST_TRAILER = 400
_Reader = Callable[[re.Match[str]], Value]

# Stands where a value was taken out, so that its neighbours do not join up.
GAP = "\x00"
_TLDS = "com|org|net|io|fr|uk|de|be|ch|ca|eu|dev|app|gov|edu|info|co|me|ai|ly"
_EXTENSIONS = "pdf|png|jpe?g|gif|heic|md|txt|docx?|xlsx?|pptx?|csv|zip|mp[34]|m4a|odt|ods"
_SCHEME = r"(?:\b(?:[a-z][a-z0-9+]{1,15}://|www\.|mailto:)|(?<![\w/])//(?=[\w-]{1,63}\.\w))"
_URL = _SCHEME + r"""(?>[^\s<>()\[\]"«»“”`\x00]|\([^\s()]{0,200}\))++"""


def trailer_start(line: str) -> int:
    """Where the fields, tags and id that end a line begin. The Tasks plugin reads a field only there."""
    end, floor = len(line.rstrip()), max(0, len(line) - _LONGEST_TRAILER)
    while found := _LAST.search(line, floor, end):
        end = len(line[: found.start()].rstrip())
    return end


def _tool_values(text: str) -> Iterator[Value]:
    """Block ids, footnotes, comments, and the fields of Tasks, Dataview and Logseq."""
    for found in re.finditer(rf"{_BLOCK_ID}(?=[ \t]*$)", text, re.MULTILINE):
        yield value("block id", found[0], {("block id", found[0])})
    for found in re.finditer(r"\[\^[^\]\s]{1,200}\]", text):
        yield value("footnote", found[0], {("footnote", found[0].casefold())})
    for found in re.finditer(_COMMENT, text):
        yield value("comment", found[0], {("comment", " ".join(found[0].split()))})
    for line in text.split("\n"):
        fields = [(found, pattern is _FIELDS[0]) for pattern in _FIELDS for found in pattern.finditer(line)]
        trailer = trailer_start(line) if fields else 0
        for found, is_of_tasks in fields:
            key, is_read = found["key"].strip(), is_of_tasks and found.start() >= trailer
            # A draft may change the value of an item's field, so its name is a value apart.
            yield value("field name", key, {("field", key, is_read)}, also={("field", key, False)})
            yield value("field", found[0], {("field", key, is_read), ("field", "".join(found[0].split()))})


def squeezed(text: str) -> str:
    return " ".join(text.split())


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _code(text: str) -> Value:
    return value("code", text[:60], {("text", squeezed(text))})


def _address(target: str) -> str:
    bare = re.sub(r"^(?:https?://|mailto:|\./)?(?:www\.)?", "", unquote(target.strip("<> ")), flags=re.IGNORECASE)
    host, slash, path = bare.rstrip(".,;:!?*_'/").partition("/")
    return name_key(host) + slash + path


def _wikilink(found: re.Match[str]) -> Value:
    target = name_key(found[2].partition("|")[0].rstrip("\\").strip())
    if found[1]:
        return value("embed", found[0], {("embed", target)}, also={("wikilink", target)})
    return value("wikilink", found[0], {("wikilink", target)})


def _markdown_link(found: re.Match[str]) -> Value:
    target = _address(re.sub(r"\s+[\"'].*", "", found[3]))
    if found[1]:
        return value("embed", found[3], {("embed", target)}, also={("address", target)})
    return value("link", found[3], {("address", target)}, also=_file_name(target))


def _file_name(address: str) -> set[Atom]:
    """A link's label may be the name of its file."""
    return {("address", name_key(address.rpartition("/")[2]))}


def _html_source(found: re.Match[str]) -> Value:
    """The viewer fetches it unasked, like any embed."""
    target = _address(found[1])
    return value("embed", found[1], {("embed", target)}, also={("address", target)})


def _domain(found: re.Match[str]) -> Value:
    """With no path, it may be a product's name, or two sentences that lack a space."""
    readings: list[set[Atom]] = [{("address", _address(found[0]))}]
    if "/" not in found[0]:
        readings.append({("letters", letters(found[0]))})
    return value("URL", found[0].rstrip(".,;:!?"), *readings)


def _plain_address(found: re.Match[str], kind: Kind = "URL") -> Value:
    address = _address(found[0])
    return value(kind, found[0].rstrip(".,;:!?"), {("address", address)}, also=_file_name(address))


_READERS: tuple[tuple[re.Pattern[str], _Reader], ...] = (
    (re.compile(r"(!?)\[\[([^\[\]\n]{1,500})\]\]"), _wikilink),
    (re.compile(r"(!?)\[(?P<label>[^\[\]\n]{0,500})\]\(((?>[^()\n]|\([^()\n]{0,200}\)){1,2000}+)\)"), _markdown_link),
    (re.compile(r"""\b(?:src|srcset|poster)\s?=\s?["']?([^\s"'>]++)""", re.IGNORECASE), _html_source),
    (re.compile(_URL, re.IGNORECASE), _plain_address),
    (re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?>\.[\w-]{1,63}+)++"), _plain_address),
    (re.compile(rf"(?<![\w./-])(?:[\w-]{{1,63}}+\.){{1,4}}(?:{_TLDS})\b(?:/[^\s<>()\]]*+)?"), _domain),
    (re.compile(rf"(?<![\w./-])[\w./-]{{1,200}}\.(?:{_EXTENSIONS})\b"), partial(_plain_address, kind="link")),
    (
        re.compile(r"(?<![\w&#/])#(?=[\d/-]{0,20}[^\W\d])[\w/-]++"),
        lambda found: value("tag", found[0], {("tag", name_key(found[0]))}),
    ),
)


def take_literals(text: str) -> tuple[list[Value], str]:
    """The literal values, and the text without them."""
    values: list[Value] = []
    prose, code = [], []
    enclosures = Enclosures()
    for line in text.split("\n"):
        was_inside = bool(enclosures.fence)
        enclosures.feed(line)
        if was_inside and enclosures.fence:
            code.append(line)
        elif was_inside:
            values.append(_code("\n".join(code)))
            code = []
        elif enclosures.fence:
            if enclosures.language.startswith("dataview"):
                # Obsidian runs these, so quoted text must not turn into one.
                values.append(value("code", enclosures.language, {("query", enclosures.language)}))
            prose.append(GAP)
        else:
            prose.append(line)
    rest = "\n".join((*prose, *code))

    def take(read: _Reader, found: re.Match[str]) -> str:
        values.append(read(found))
        return f"{GAP}{found.groupdict().get('label') or ''}{GAP}"

    rest = CODE_SPAN.sub(partial(take, lambda found: _code(found[2])), rest)
    values += _tool_values(rest)
    for pattern, read in _READERS:
        rest = pattern.sub(partial(take, read), rest)
    return values, rest
