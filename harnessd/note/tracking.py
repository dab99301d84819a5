"""Opting a note in and out. Whatever `tracked` adds, `untracked` takes away, to the byte."""

import json
import re

from harnessd.languages import languages
from harnessd.note.header import front_matter_span, read_any_header
from harnessd.note.model import SECTIONS, MalformedError
from harnessd.note.outline import outline_of
from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles, heading_key, title_for
from harnessd.note.wording import usual_newline

_KEY = r"""[ \t]*["']?harnessd(?:-[a-z]+)?["']?[ \t]*:[^\n]*\n"""
# Stands in a front matter that was empty before, and so must stay.
_PLACEHOLDER = "# harnessd"
# Makes a comment of the key that the note had, such as `harnessd: false`, for as long as it is tracked.
_SET_ASIDE = "# until tracked, "
_OWN_LINES = re.compile(rf"^(?:{_KEY}(?>[ \t]*+- [^\n]*+\n)*+|{_PLACEHOLDER}\r?\n)", re.MULTILINE | re.IGNORECASE)
_SECTION_TITLE = re.compile(r"^#{1,2}[ \t]", re.MULTILINE)


def tracked(text: str, titles: Titles) -> str:
    """With the key, the keys for its own section titles, and Incoming at its end. Raises MalformedError."""
    newline = usual_newline(text)
    headings = outline_of(text.encode(), titles.for_source()).titles
    keys, roles = {"harnessd": "true"}, {title.role for title in headings}
    for section in (section for section in SECTIONS if section not in roles):
        usual = {
            heading_key(word) for each in languages().values() for word in each.get("own_titles", {}).get(section, ())
        }
        if own := next((each for each in headings if each.level <= 3 and heading_key(each.text) in usual), None):
            keys[f"harnessd-{section}"] = _quoted(own.text)
    added = title_for("incoming", [title.text for title in headings])
    if "incoming" in roles:
        # Naming it tells `untracked` that it is the person's. One with sections after it cannot be Incoming.
        is_last = _SECTION_TITLE.search(text, headings[-1].start + 1) is None
        added = "" if is_last else f"{added} (harnessd)"
        keys["harnessd-incoming"] = _quoted(added or headings[-1].text)
    result = _with_keys(text, keys, newline)
    if added:
        # The space in the blank line records that the text had no line ending of its own.
        gap = (
            newline
            if result.endswith("\n") and (text.endswith("\n") or not text.strip("\ufeff"))
            else f"{newline} {newline}"
        )
        result += f"{gap}## {added}{newline}"
    try:
        is_read = read_any_header(result)[0].is_tracked
    except MalformedError:
        is_read = False
    if not is_read:
        raise MalformedError(1, "a key cannot be added to this front matter. Write it as `key: value` lines.")
    note = parse_note(result.encode(), titles)
    if note.incoming_start is None or (added and note.blocks):
        raise MalformedError(None, "It ends in a code block or a comment that is never closed. Close it.")
    return result


def untracked(text: str, titles: Titles) -> str:
    """Raises MalformedError."""
    note = parse_note(text.encode(), titles)
    own = dict(note.header.titles).get("incoming", "(harnessd)")
    if note.incoming_start is not None and not text[note.incoming_start :].strip() and own.endswith("(harnessd)"):
        text = re.sub(r"(?:\r?\n \r?\n|(?<=\n)\r?\n)\Z", "", text[: note.titles[-1].start])
    opening, start, end, closing = front_matter_span(text) or (0, 0, 0, 0)
    rest = re.sub(rf"(?im)^{_SET_ASIDE}(?=harnessd:)", "", _OWN_LINES.sub("", text[start:end]))
    if rest or _PLACEHOLDER in text[start:end]:
        return text[:start] + rest + text[end:]
    return text[:opening] + text[closing:]


def _with_keys(text: str, keys: dict[str, str], newline: str) -> str:
    if (span := front_matter_span(text)) is None:
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        lines = "".join(f"{key}: {value}{newline}" for key, value in keys.items())
        return f"{mark}---{newline}{lines}---{newline}{text.removeprefix(mark)}"
    _, start, end, _ = span
    source = re.sub(r"(?im)^harnessd:[ \t]*(?:true|yes)\b[^\n]*\n", "", text[start:end])
    source = re.sub(r"(?im)^(?=harnessd:)", _SET_ASIDE, source)
    indent = indented[0] if (indented := re.search(r"(?m)^ *(?=[^\s#])", source)) else ""
    present = re.findall(r"""(?m)^[ \t]*["']?([\w-]+)["']?[ \t]*:""", source)
    lines = "".join(f"{indent}{key}: {value}{newline}" for key, value in keys.items() if key not in present)
    return text[:start] + (source or _PLACEHOLDER + newline) + lines + text[end:]


def _quoted(title: str) -> str:
    return title if re.fullmatch(r"[^\W\d][\w ()]*", title) else json.dumps(title, ensure_ascii=False)
