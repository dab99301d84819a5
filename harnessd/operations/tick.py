"""Ticking one task, and changing nothing else."""

from harnessd.commit.changeset import Changeset
from harnessd.commit.checks import open_to_change
from harnessd.commit.history import line_digest
from harnessd.commit.revision import Product, links_of, revise
from harnessd.errors import HarnessError, UsageError
from harnessd.note.markdown import Enclosures, split_lines
from harnessd.note.model import Note, Passage
from harnessd.note.splice import Splice
from harnessd.note.tasks import task_of, ticked
from harnessd.trash.format import Link, new_commit_id
from harnessd.trash.index import searchable
from harnessd.tree.hold import changed
from harnessd.tree.theme import Theme, Tree
from harnessd.workspace import RunOptions, Workspace

_LINES_NAMED = 8


def prepare_tick(
    workspace: Workspace, tree: Tree, theme: Theme, task: int | str, options: RunOptions, *, digest: str = ""
) -> Changeset:
    """`task` is its line, or words that only it has. With that line's `digest`, it is found though it has moved."""
    _, theme, note = open_to_change(workspace, tree, theme, options)
    tasks = _tasks(note)
    if digest:
        alike = [number for number, line in tasks.items() if line_digest(line.source) == digest]
        if task not in alike and len(alike) != 1:
            raise changed(theme.file)
        task = task if task in alike else alike[0]
    number = task if isinstance(task, int) else _line_with(task, theme, note, tasks)
    if (line := tasks.get(number)) is None:
        raise UsageError(f"Line {number} of {theme.path} is no task.", "`harnessd agenda` and `actions` list them.")
    if ticked(line.source) == line.source:
        return Changeset((), f"{theme.name}: line {number} is ticked already.")
    if "🔁" in line.source:
        raise HarnessError("That task recurs.", "Tick it in Obsidian, where the Tasks plugin will write the next one.")
    passage = next((each for each in (*note.items, *note.blocks) if each.start <= line.start < each.end), line)
    if note.secrets.within(passage.start, passage.end):
        raise HarnessError("That task seems to hold a secret, which is never put in the trash.", "Tick it yourself.")
    new = note.text[passage.start : line.start] + ticked(line.source) + note.text[line.end : passage.end]
    splice = Splice(passage.start, passage.end, new)
    revision = revise(note, [splice], {passage: "replaced"}, workspace.titles_of(theme))
    if revision is None:
        raise HarnessError("Ticking that line would change the note's structure or its rules.", "Tick it yourself.")
    links = links_of(revision, [Product(new, [passage])], {passage: Link(new_commit_id(), "ticked")})
    edit = revision._replace(links=links).edit(theme, "hand", workspace.stamp())
    return Changeset((edit,), f"{theme.name}: line {number} is ticked.")


def _tasks(note: Note) -> dict[int, Passage]:
    """The first line of each, by its number."""
    tasks, enclosures, start = {}, Enclosures(), 0
    for number, line in enumerate(split_lines(note.text), 1):
        if not enclosures.is_open and task_of(line):
            tasks[number] = Passage(start=start, end=start + len(line), line=number, source=line)
        enclosures.feed(line.rstrip("\r\n"))
        start += len(line)
    return tasks


def _line_with(words: str, theme: Theme, note: Note, tasks: dict[int, Passage]) -> int:
    wanted = searchable(words).split()
    still_open = (line for line in tasks.values() if ticked(line.source) != line.source)
    texts = ((line.line, searchable(note.secrets.masked(line.start, line.end))) for line in still_open)
    found = [number for number, text in texts if wanted and all(word in text for word in wanted)]
    if not found:
        raise UsageError(f"No open task of {theme.name} has those words.", "`harnessd actions` lists them.")
    if len(found) > 1:
        lines = ", ".join(map(str, found[:_LINES_NAMED])) + (", …" if len(found) > _LINES_NAMED else "")
        raise UsageError(f"Several open tasks have those words: lines {lines}.", "Give more words, or the line.")
    return found[0]
