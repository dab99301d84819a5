"""What code adds to an entry, in the note's language: its mark of status, and the day that "tomorrow" counts from."""

import re
from collections.abc import Iterable
from datetime import date
from textwrap import dedent

from harnessd.languages import fold, languages, words
from harnessd.note.markdown import Enclosures
from harnessd.note.model import WARNING
from harnessd.note.tasks import is_closed
from harnessd.note.titles import title_for
from harnessd.plan.batch import Batch
from harnessd.plan.language import language_of
from harnessd.plan.render import opened_with, render_entry, words_start
from harnessd.plan.schema import Entry
from harnessd.plan.values.compare import Values
from harnessd.plan.values.literals import GAP, take_literals, trailer_start
from harnessd.plan.values.relative import due_date, has_relative_date

_QUOTED_CHARS = 60
_SAMPLED_ITEMS = 20
_HAS_TASK_DATE = re.compile(r"[📅📆🗓⏳⌛]|\b(?:due|scheduled)::|(?:SCHEDULED|DEADLINE): <")
# Words added to these would break them.
_NO_PROSE = re.compile(r"\s*(?:```|~~~|\||\$\$|<[a-zA-Z/!%]|%%|\^[\w-]+$|\[\^[^\]]+\]:)")


def marked(entry: Entry, batch: Batch) -> str:
    """The entry's text with its mark of status."""
    text = entry.text
    if entry.mark == "suggestion" and _phrase("suggestion", entry, batch) not in text:
        text = _with_remark(text, f"({_phrase('suggestion', entry, batch)})")
    elif entry.mark == "decision" and (day := _day_of(entry, batch)) not in text:
        text = _with_remark(text, f"({_phrase('decision', entry, batch).format(day)})")
    elif entry.mark == "may-replace":
        shown = (batch.shown[name] for name in entry.cites)
        quotes = ", ".join(_phrase("quote", entry, batch).format(_opening(item)) for item in shown)
        text = _with_remark(text, f"({_phrase('may_replace', entry, batch).format(quotes)})")
    if entry.is_open and WARNING not in text:
        text = opened_with(WARNING, dedent(text).strip())
    return text


def annotated(entry: Entry, batch: Batch) -> str:
    """With its mark, and the day on which it was written if a date in it depends on that."""
    text = marked(entry, batch)
    if batch.relative_dates == "off" or not has_relative_date(entry.text) or _HAS_TASK_DATE.search(text):
        return text
    blocks = [batch.blocks[name] for name in entry.blocks]
    written = [name for name in entry.blocks if has_relative_date(batch.blocks[name].text)]
    carried_over = any(has_relative_date(batch.items[name].text) for name in (*entry.replaces, *entry.cites))
    day = batch.seen[written[0]] if written else _day_of(entry, batch)
    is_pasted = any(block.in_paste for block in blocks)
    # A paste's "tomorrow" counts from its own date, if the entry gives one.
    is_dated = is_pasted and any(atom[0] == "day" for atom in Values(entry.text).offers)
    if day in text or is_dated or (carried_over and not written):
        return text
    is_task = entry.section == "actions" and not (entry.append_to or is_closed(render_entry("actions", text)))
    is_sure = is_task and not (carried_over or is_pasted) and "\n" not in text.strip()
    if batch.relative_dates == "tasks" and is_sure and (due := due_date(entry.text, date.fromisoformat(day))):
        return _with_remark(text, f"📅 {due}")
    return _with_remark(text, f"({_phrase('noted', entry, batch).format(day)})", on_the_date=True)


def _day_of(entry: Entry, batch: Batch) -> str:
    return max(batch.seen[name] for name in entry.blocks)


def _with_remark(text: str, remark: str, *, on_the_date: bool = False) -> str:
    """At the end of the first line of prose, but before what other tools expect to find there."""
    lines, enclosures, prose = dedent(text).strip().split("\n"), Enclosures(), []
    for number, line in enumerate(lines):
        was_open = enclosures.is_open
        enclosures.feed(line)
        if not (was_open or enclosures.is_open or _NO_PROSE.match(line)) and trailer_start(line) > (
            words_start(line) or 0
        ):
            prose.append(number)
    if not prose:
        return "\n".join((remark, *lines))
    number = next((number for number in prose if on_the_date and has_relative_date(lines[number])), prose[0])
    line = lines[number]
    # A line that introduces a list must still end in its colon.
    end = len(line[: trailer_start(line)].rstrip(": \u00a0"))
    lines[number] = f"{line[:end]} {remark}{line[end:]}"
    return "\n".join(lines)


def _opening(item: str) -> str:
    """The first words of an item, with none of its links, fields or markup."""
    line = item.strip().partition("\n")[0]
    prose = take_literals(line[words_start(line) or 0 : trailer_start(line)])[1].replace(GAP, " ")
    plain = " ".join(re.sub(rf"\[\^[^\]]*\]|%%|::|[\[\]<>`*#^|~{WARNING}]", "", prose).split()).rstrip(".,;: ")
    return plain if 0 < len(plain) <= _QUOTED_CHARS else f"{plain[:_QUOTED_CHARS].rpartition(' ')[0]}…"


def _phrase(key: str, entry: Entry, batch: Batch) -> str:
    """New notes get English titles whoever writes them, so those leave it to the words."""
    known = {code: file for code, file in languages().items() if "annotations" in file}
    title = title_for("context", [title.text for title in batch.note.titles if title.role])
    by_title = next(code for code, file in known.items() if title in file["titles"]["context"])
    if by_title == "en":
        items = [item.text[:200] for item in batch.note.items[:_SAMPLED_ITEMS]]
        by_title = language_of("\n".join(items)) or language_of(entry.text) or _language_of_dates(entry.text, known)
    return str(known.get(by_title, known["en"])["annotations"][key])


def _language_of_dates(text: str, codes: Iterable[str]) -> str:
    """A jotting is often too short to tell by its common words."""
    found = set(re.findall(r"[\w']+", fold(text)))
    return next((code for code in codes if found & words("relative", code)), "en")
