"""What an editor is shown of an open note. Lines end at a line feed alone, though pygls also splits at others."""

import re

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from harnessd.languages import languages
from harnessd.note.line_edits import LineEdit
from harnessd.note.marks import read_opening
from harnessd.note.model import SECTIONS, Block, Note, Passage
from harnessd.note.pastes import as_drafts
from harnessd.note.redaction import secret_lines
from harnessd.note.titles import name_key
from harnessd.operations.editing import OpenNote
from harnessd.operations.place import targets_for
from harnessd.plan.language import language_of
from harnessd.reports.history import history, passages_of
from harnessd.reports.waiting import as_one, waiting

FILE = "harnessd.file"
PLACE = "harnessd.place"
# With the start of a name, which may have spaces.
_ADDRESS = re.compile(r"(?<!\S)@[^@]{0,60}$")
_LANGUAGE_SAMPLE_CHARS = 4000
_SECRET = "This line seems to hold a secret ({}). Move it to a password manager, or add %% not-secret %% to it."


class Lines:
    def __init__(self, text: str, codec: PositionCodec) -> None:
        self._lines = text.split("\n")
        self._units = codec.client_num_units

    def text_edit(self, edit: LineEdit) -> lsp.TextEdit:
        return lsp.TextEdit(lsp.Range(self._start_of(edit.start_line), self._start_of(edit.end_line)), edit.text)

    def range_of(self, passage: Passage) -> lsp.Range:
        first = passage.line - 1
        return self.whole(first, first + passage.source.rstrip("\r\n").count("\n"))

    def whole(self, first: int, last: int) -> lsp.Range:
        return lsp.Range(lsp.Position(first, 0), lsp.Position(last, self._units(self._lines[last].rstrip("\r"))))

    def before(self, cursor: lsp.Position) -> str:
        line = self._lines[cursor.line][: cursor.character] if cursor.line < len(self._lines) else ""
        while (excess := self._units(line) - cursor.character) > 0:
            # A character has at most four units.
            line = line[: -max(1, excess // 4)]
        return line

    def last(self, typed: str, cursor: lsp.Position) -> lsp.Range:
        return lsp.Range(lsp.Position(cursor.line, cursor.character - self._units(typed)), cursor)

    def _start_of(self, line: int) -> lsp.Position:
        if line < len(self._lines):
            return lsp.Position(line, 0)
        return lsp.Position(line - 1, self._units(self._lines[-1]))


def hints(note: OpenNote, lines: Lines) -> list[lsp.Diagnostic]:
    parsed = passages_of(note.workspace, note.theme).note
    blocks = {block.line: block for block in _drafts_in(parsed)}
    found = []
    for each in waiting(note.workspace, note.tree, theme=note.theme).blocks:
        block = blocks[each.line]
        is_secret = bool(parsed.secrets.within(block.start, block.end))
        severity = lsp.DiagnosticSeverity.Warning if is_secret else lsp.DiagnosticSeverity.Hint
        code = "secret" if is_secret else "needs-human"
        found.append(lsp.Diagnostic(lines.range_of(block), each.reason, severity, code, source="harnessd"))
    for line, kind in dict(secret_lines(parsed.text)).items():
        if not any(_covers(hint.range, line - 1) for hint in found):
            span, severity = lines.whole(line - 1, line - 1), lsp.DiagnosticSeverity.Warning
            found.append(lsp.Diagnostic(span, _SECRET.format(kind), severity, "secret", source="harnessd"))
    return found


def code_actions(note: OpenNote, lines: Lines, uri: str, line: int) -> list[lsp.CodeAction]:
    """None carries an edit, which the editor would apply before the trash is written."""
    blocks = _drafts_in(passages_of(note.workspace, note.theme).note)
    commands = [lsp.Command("File the drafts", FILE, arguments=[uri])] if blocks else []
    for number in (number for number, block in enumerate(blocks) if _covers(lines.range_of(block), line)):
        for each in waiting(note.workspace, note.tree, theme=note.theme, with_new=True, start=number, limit=1).blocks:
            for target in targets_for(note.theme, each):
                commands.append(lsp.Command(_title_of(target), PLACE, arguments=[uri, each.id, target]))
    return [lsp.CodeAction(each.title, lsp.CodeActionKind.RefactorRewrite, command=each) for each in commands]


def completions(note: OpenNote, lines: Lines, cursor: lsp.Position) -> list[lsp.CompletionItem]:
    parsed = passages_of(note.workspace, note.theme).note
    if parsed.incoming_start is None:
        return []
    first, end = (parsed.text.count("\n", 0, at) for at in (parsed.incoming_start, parsed.incoming_end))
    if cursor.line < first or (parsed.incoming_end is not None and cursor.line >= end):
        return []
    before = lines.before(cursor)
    if address := _ADDRESS.search(before):
        others = (theme for theme in note.tree.without_sources if theme.takes_blocks and theme.key != note.theme.key)
        names = {f"@{theme.name} ": theme.path for theme in others}
        typed, choices = address[0], dict(sorted(names.items()))
    else:
        typed, choices = read_opening(before).rest, _marks(parsed.text)
    # An editor matches within one word by itself, and more loosely.
    is_one_word = re.fullmatch(r"@?[\w-]*", typed)
    return [
        lsp.CompletionItem(text.strip(), detail=detail, text_edit=lsp.TextEdit(lines.last(typed, cursor), text))
        for text, detail in choices.items()
        if (address and is_one_word) or name_key(text).startswith(name_key(typed))
    ]


def hover(note: OpenNote, lines: Lines, line: int) -> lsp.Hover | None:
    passages = passages_of(note.workspace, note.theme)
    if (item := next((item for item in passages.note.items if _covers(lines.range_of(item), line)), None)) is None:
        return None
    shown = passages.shown(item).partition("\n")[0]
    origins = [
        f"Filed on {change.at[:16]}{f' by {change.engine}' if change.engine else ''}, from:\n{change.original}"
        for change in history(note.workspace, note.tree, theme=note.theme, find=shown, fate="filed").changes
        if any((place.path, place.line) == (note.theme.path, item.line) for place in change.places)
    ]
    # As Markdown, a draft could make the editor fetch an image.
    content = lsp.MarkupContent(lsp.MarkupKind.PlainText, "\n\n".join(dict.fromkeys(origins)))
    return lsp.Hover(content, lines.range_of(item)) if origins else None


def _drafts_in(note: Note) -> list[Block]:
    return [as_one(note, draft) for draft in as_drafts(note.blocks)]


def _covers(span: lsp.Range, line: int) -> bool:
    return span.start.line <= line <= span.end.line


def _title_of(target: str) -> str:
    if target == "noise":
        return "Trash this draft as noise"
    return f"Send this draft to {target[1:]}" if target.startswith("@") else f"Put this draft in {target.title()}"


def _marks(text: str) -> dict[str, str]:
    """The first word for each kind, in English and in the note's language."""
    marks = {}
    for code in ("en", language_of(text[:_LANGUAGE_SAMPLE_CHARS]) or "en"):
        for kind, words in languages().get(code, {}).get("marks", {}).items():
            word = words.split()[0] if isinstance(words, str) else words[0]
            marks[f"{word}: "] = "Ticks a task" if kind == "done" else kind.title() if kind in SECTIONS else "Context"
    return marks
