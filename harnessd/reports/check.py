"""Catch-up and lint: everything in a root that departs from the method. It only reads."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from harnessd import __version__
from harnessd.errors import StateError
from harnessd.note.header import may_be_note
from harnessd.note.links import Link, Mentions, links_in
from harnessd.note.model import SECTIONS, digest_of
from harnessd.note.outline import Outline
from harnessd.note.redaction import secret_lines
from harnessd.note.secrets import mask
from harnessd.note.titles import is_rules_title, name_key, title_for
from harnessd.reports.drift import Drift
from harnessd.reports.findings import Finding, Severity, follows_the_method, surveyed_findings
from harnessd.state.store import Topic
from harnessd.trash.store import owners_of, records_in
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import ROOT_TEXTS
from harnessd.tree.naming import short_name
from harnessd.tree.sync import conflict_hold
from harnessd.tree.theme import Theme, Tree
from harnessd.tree.walk import (
    Entry,
    documents_of,
    folder_of,
    is_folder,
    is_tool_folder,
    path_from,
    text_or_nothing,
    walk,
)
from harnessd.workspace import Workspace

_ORDER = (*SECTIONS, "incoming")


def check(workspace: Workspace, tree: Tree) -> list[Finding]:
    found = _Check(workspace, tree).findings()
    second_notes = {finding.path for finding in found if finding.code == "second-note"}
    findings = (each for each in found if not (each.code == "loose-file" and each.path in second_notes))
    return sorted(set(findings), key=lambda finding: (finding.path, finding.line, finding))


class _Check:
    def __init__(self, workspace: Workspace, tree: Tree) -> None:
        self._workspace = workspace
        self._tree = tree
        # Lines and kinds, by a text's digest: the search costs more than all the rest of a check.
        self._cache = Topic(workspace.state.store, "secrets", list[tuple[int, str]])
        self._known = self._cache.all()
        self._met: dict[str, list[tuple[int, str]]] = {}

    def findings(self) -> list[Finding]:
        found = [*surveyed_findings(self._workspace, self._tree), *self._private_text_in_shared_trash()]
        if not self._tree.is_vault:
            found += (*Drift(self._workspace, self._tree).findings(), *self._outside_themes())
        for theme in (theme for theme in self._tree.themes.values() if not theme.is_ignored):
            found += self._of_theme(theme) if follows_the_method(self._tree, theme) else self._of_own_note(theme)
        for name in ROOT_TEXTS:
            found += self._secrets(name, text_or_nothing(self._workspace.path / name))
        fresh = {digest: lines for digest, lines in self._met.items() if digest not in self._known}
        with suppress(StateError):
            self._cache.change(fresh, self._known.keys() - self._met.keys())
        return found

    def _of_own_note(self, theme: Theme) -> Iterator[Finding]:
        """Its layout is the person's. Only what would stop a pass is worth saying."""
        yield from _conflicts(theme)
        try:
            yield from self._secrets(theme.path, self._workspace.outline(theme).text)
        except HeldError as error:
            yield _unreadable(theme, error)
            return
        if theme.is_tracked and not theme.facts.has_incoming:
            problem, remedy = "The note has no Incoming section to jot in.", "Add `## Incoming`, at the end."
            yield Finding("missing-section", "warning", theme.path, 1, problem, remedy)

    def _of_theme(self, theme: Theme) -> Iterator[Finding]:
        if theme.name != (usual := short_name(theme.name)):
            remedy = f"Rename the folder and its note to '{usual}'." if usual else "Rename the folder and its note."
            problem = "A theme's name is best kept to lower-case letters, digits and hyphens."
            yield Finding("name-form", "warning", theme.path, 1, problem, remedy)
        yield from _conflicts(theme)
        for name in (name for name in theme.loose if name not in (*theme.conflicts, *theme.lookalikes)):
            path, text = f"{theme.folder_path}/{name}", text_or_nothing(theme.folder / name)
            yield from self._secrets(path, text)
            if may_be_note(text.encode()):
                remedy = f"Run `harnessd fold {theme.name}`, or move it to a folder of its own name."
                yield Finding("second-note", "error", path, 1, "A theme has one note, and this is another.", remedy)
        links: list[Entry] = []
        documents = list(documents_of(self._workspace.layout, theme, links.append))
        yield from map(self._symlink, links)
        try:
            outline = self._workspace.outline(theme)
        except HeldError as error:
            yield _unreadable(theme, error)
            return
        yield from _sections(theme, outline)
        yield from self._secrets(theme.path, outline.text)
        yield from self._links(theme, outline, documents)

    def _links(self, theme: Theme, outline: Outline, documents: list[Entry]) -> Iterator[Finding]:
        folder = folder_of(theme)
        paths = {entry.path[len(folder) + 1 :].replace(os.sep, "/"): entry for entry in documents}
        links = links_in(outline.text)
        spans = [range(title.start, outline.end_of(title)) for title in outline.titles if title.role == "context"]
        linked = {link.target for span in spans for link in links if link.start in span}
        doubtful = [path for path in paths if "/" in path and path not in linked]
        context = Mentions(outline.section("context") if doubtful else "")
        for path in doubtful:
            if paths[path].name not in context:
                remedy = f"Say there what it is: `- What it is: {path}`."
                problem = "This document is not linked from the note's Context."
                yield Finding("unlinked-file", "warning", f"{theme.folder_path}/{path}", 1, problem, remedy)
        line, counted, is_there = 1, 0, dict.fromkeys(paths, True)
        for link in links:
            if link.target not in is_there:
                is_there[link.target] = self._resolves(theme, link)
            if not is_there[link.target]:
                line, counted = line + outline.text.count("\n", counted, link.start), link.start
                # Obsidian finds a wikilink's file anywhere, also where harnessd does not look.
                severity: Severity = "warning" if link.form == "wikilink" else "error"
                problem = f"It links to {mask(link.target)}, which is not there."
                remedy = "Correct the link, or put the file back."
                yield Finding("missing-file", severity, theme.path, line, problem, remedy)

    def _resolves(self, theme: Theme, link: Link) -> bool:
        name = name_key(link.target.rpartition("/")[2])
        suffix = name.rpartition(".")[2] if "." in name else ""
        is_file_name = 1 < len(suffix) < 7 and suffix.isalnum() and not suffix.isdigit()
        if link.form == "wikilink" and not is_file_name:
            # A link to a note that is not written yet is an ordinary thing in Obsidian.
            return True
        for base in (theme.folder, self._workspace.path):
            path = Path(os.path.normpath(base / link.target))
            if self._workspace.layout.is_the_persons(path) or os.path.lexists(path) or os.path.lexists(f"{path}.md"):
                return True
        return (link.form == "wikilink" or "/" not in link.target) and bool({name, f"{name}.md"} & self._file_names)

    @cached_property
    def _file_names(self) -> set[str]:
        def enters(entry: Entry) -> bool:
            return not (is_tool_folder(entry.name) or self._workspace.layout.fixed_role(entry.name))

        return {name_key(entry.name) for entry in walk(self._workspace.path, enters)}

    def _outside_themes(self) -> Iterator[Finding]:
        layout, themes = self._workspace.layout, self._tree.themes

        def enters(entry: Entry) -> bool:
            parent, _, name = (path := path_from(layout.root, entry)).rpartition("/")
            is_repository = path not in themes and os.path.lexists(f"{entry.path}/.git")
            return not (path in themes or is_repository or layout.is_off_limits(parent, name, in_theme=False))

        for entry in walk(layout.root, enters):
            parent, _, name = (path := path_from(layout.root, entry)).rpartition("/")
            if is_folder(entry) or path in themes or layout.is_off_limits(parent, name, in_theme=False):
                continue
            if entry.is_symlink():
                yield self._symlink(entry)
            elif name_key(name) == name_key(f"{parent.rpartition('/')[2]}.md"):
                problem = "This note has no `status` in its front matter, so its folder is not a theme."
                remedy = "Start it with three lines: ---, status: active, ---."
                yield Finding("no-status", "warning", path, 1, problem, remedy)

    def _private_text_in_shared_trash(self) -> Iterator[Finding]:
        """It was filed before its theme was made private."""
        tree, keys = self._tree, set()
        with suppress(HeldError):
            shared = [self._workspace.layout.trash_folder(self._workspace.path)] if tree.private_names else []
            keys = {owners[0].key for found in records_in(shared) if len(owners := owners_of(tree, *found)) == 1}
        for theme in tree.themes.values():
            if theme.is_private and theme.key in keys and not theme.facts.hold:
                problem = "This theme is private, but the shared trash holds text of it."
                remedy = f"Move that section to a trash.md in its folder, or run `harnessd trash empty {theme.name}`."
                yield Finding("private-in-trash", "warning", theme.path, 1, problem, remedy)

    def _symlink(self, entry: Entry) -> Finding:
        problem = "This is a symbolic link, which harnessd and most sync clients do not follow."
        path = path_from(self._workspace.path, entry)
        return Finding("symlink", "warning", path, 1, problem, "Put the real one here.")

    def _secrets(self, path: str, text: str) -> Iterator[Finding]:
        digest = digest_of(f"{__version__}\n{text}".encode())
        lines = self._met[digest] = self._known[digest] if digest in self._known else secret_lines(text)
        for line, kind in lines:
            remedy = "Move it to a password manager, or add %% not-secret %% on its line."
            yield Finding("secret", "error", path, line, f"This line seems to hold a secret ({kind}).", remedy)


def _conflicts(theme: Theme) -> Iterator[Finding]:
    for name in theme.conflicts:
        problem, _, remedy = conflict_hold((name,)).detail.rpartition(". ")
        yield Finding("conflict-copy", "error", f"{theme.folder_path}/{name}".lstrip("/"), 1, f"{problem}.", remedy)


def _unreadable(theme: Theme, error: HeldError) -> Finding:
    detail, line = error.hold.detail, 1
    if detail.startswith("Line "):
        number, _, detail = detail.removeprefix("Line ").partition(": ")
        line = int(number)
    problem, _, remedy = f"{detail[:1].upper()}{detail[1:]}".rpartition(". ")
    code = "symlink" if theme.file.is_symlink() else error.hold.reason
    return Finding(code, "error", theme.path, line, f"{problem}." if problem else remedy, remedy)


def _sections(theme: Theme, outline: Outline) -> Iterator[Finding]:
    titles = [title for title in outline.titles if title.level == 2 or title.role]
    roles = [title.role for title in titles]
    words = [title.text for title in titles]
    names = {role: title_for(role, words) for role in _ORDER} | dict(theme.header.titles)
    order = ", ".join(names[role] for role in _ORDER)
    # The survey reports a missing Incoming, unless the theme is archived.
    for role in (role for role in (_ORDER if theme.is_archived else SECTIONS) if role not in roles):
        place = "at the end" if role == "incoming" else f"in the order {order}"
        problem, remedy = f"The note has no {names[role]} section.", f"Add `## {names[role]}`, {place}."
        yield Finding("missing-section", "error", theme.path, 1, problem, remedy)
    reached = -1
    for number, title in enumerate(titles):
        if title.role is None:
            problem = f"This section is none of {order}."
            remedy = f"Make it a `###` heading in {names['context']}."
            yield Finding("extra-section", "warning", theme.path, title.line, problem, remedy)
        elif roles.index(title.role) < number:
            problem = f"This is a second {names[title.role]} section."
            yield Finding("repeated-section", "error", theme.path, title.line, problem, "Merge the two.")
        else:
            if _ORDER.index(title.role) < reached:
                problem, remedy = f"{names[title.role]} is out of order.", f"The order is {order}."
                yield Finding("section-order", "error", theme.path, title.line, problem, remedy)
            reached = max(reached, _ORDER.index(title.role))
    for title, following in zip(outline.titles, outline.titles[1:], strict=False):
        if title.level == following.level == 3 and "agent" in title.text.lower() and is_rules_title(title.text):
            problem = "Rules for agents are not last in their section."
            remedy = f"Move them to the end of {names['context']}."
            yield Finding("rules-not-last", "warning", theme.path, title.line, problem, remedy)
    if line := theme.facts.late_title_line:
        problem = f"This `##` title comes after {names['incoming']}, so it counts as a draft."
        remedy = f"If it is a section of yours, move it above {names['incoming']}."
        yield Finding("after-incoming", "warning", theme.path, line, problem, remedy)
