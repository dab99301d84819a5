"""Having an engine say which absent lines of a backup survive in other words. Nothing is written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path

from harnessd.config.schema import Tier
from harnessd.distill.session import EngineSession
from harnessd.engines.gateway import Subject
from harnessd.errors import HarnessError
from harnessd.note.markdown import Enclosures
from harnessd.note.titles import name_key
from harnessd.note.wording import with_lf
from harnessd.plan.judging import Judgement, Line, judge_requests
from harnessd.plan.request import numbered_items, words_of
from harnessd.reports.countercheck import Absence
from harnessd.tree.hold import HeldError
from harnessd.tree.privacy import strictest
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.walk import read_text
from harnessd.workspace import Workspace


class Judge:
    def __init__(self, workspace: Workspace, tree: Tree, backup: Path) -> None:
        self._workspace = workspace
        self._tree = tree
        self._declared = workspace.tiers(backup.parent)
        # The note and the line where each survives.
        self.survivors: dict[Absence, tuple[str, int]] = {}
        self.remarks: list[str] = []

    def judge(self, absent: Sequence[Absence]) -> None:
        cases: defaultdict[tuple[str, Tier], list[Absence]] = defaultdict(list)
        for file, group in groupby((absence for absence in absent if absence.line), lambda absence: absence.file):
            text = read_text(file) or ""
            for section, lines in _by_theme_of_trash(file, text, group).items():
                namesakes = self._namesakes(file, section)
                tier = strictest([self._declared.of(file, text), *(each.tier for each in namesakes)])
                if theme := next(iter(namesakes), None) or self._likeliest(lines):
                    cases[theme.place, tier] += lines
        for (path, tier), lines in cases.items():
            theme = self._tree.themes[path]
            try:
                self._ask(theme, tier, lines)
            except HeldError as error:
                self.remarks.append(f"Not judged against {theme.name}: {error.hold.detail}")
            except HarnessError as error:
                # What is absent is worth listing all the same.
                self.remarks.append(f"The judging stopped. {error}")
                return

    def _ask(self, theme: Theme, tier: Tier, absent: list[Absence]) -> None:
        opened = self._workspace.open(self._tree, theme)
        tier = strictest([tier, opened.theme.tier])
        session = EngineSession(
            self._workspace, opened if tier == opened.theme.tier else Subject(opened.tree, opened.theme, tier)
        )
        session.require("judge")
        named = {f"l{number}": absence for number, absence in enumerate(absent, 1)}
        lines, items = [Line(name, absence.text) for name, absence in named.items()], numbered_items(opened.note)
        for request in judge_requests(theme.name, opened.note, lines, session.room("judge")):
            asked = {each.id for each in request.lines}, {each.id for each in request.items}
            for survivor in session.insist("judge", request, Judgement).survivors:
                if survivor.line in asked[0] and survivor.item in asked[1]:
                    self.survivors[named[survivor.line]] = (theme.path, items[survivor.item].line)

    def _namesakes(self, file: Path, section: str) -> list[Theme]:
        """The themes that a path names, innermost first. A backup may be older than a theme's `privacy` key."""
        above_root = set(self._tree.root.parents) | {self._tree.root}
        folders = (folder.name for folder in file.parents if folder not in above_root)
        names = [name_key(name) for name in (section, file.name.partition(".")[0], *folders)]
        return [theme for name in names for theme in self._tree.themes.values() if name_key(theme.name) == name]

    def _likeliest(self, lines: list[Absence]) -> Theme | None:
        words = words_of(" ".join(line.text for line in lines))
        best = max(self._words, key=lambda path: len(words & self._words[path]), default=None)
        return self._tree.themes[best] if best else None

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        """Private themes too: lines that are most like one go to its engine, and no other."""
        words = {}
        for path, theme in self._tree.themes.items():
            with suppress(HeldError):
                words[path] = words_of(self._workspace.outline(theme).text)
        return words


def _by_theme_of_trash(file: Path, text: str, absent: Iterable[Absence]) -> dict[str, list[Absence]]:
    """A trash holds the text of many themes, each under its `##`. Any other file is one piece."""
    themes, enclosures = [""], Enclosures()
    for line in with_lf(text).split("\n") if file.name.lower().startswith("trash") else ():
        themes.append(line[3:].strip() if line.startswith("## ") and not enclosures.fence else themes[-1])
        enclosures.feed(line)
    pieces = defaultdict(list)
    for absence in absent:
        pieces[themes[min(absence.line or 0, len(themes) - 1)]].append(absence)
    return pieces
