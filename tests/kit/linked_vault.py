"""An Obsidian vault of linked notes, the same for a given seed. `links.py` follows its links.

A mark such as `L12` comes before each link, and a word such as `T34` opens each place that a link can lead to.
"""

import json
import posixpath
import random
from datetime import date, timedelta
from itertools import count
from typing import NamedTuple
from urllib.parse import quote

_FOLDERS = [
    *("Projects/Kitchen", "Projects/Trip 2026", "Projects/Trip 2026/days", "Areas/Garden", "Areas/Santé & sport"),
    *("People", "Reading", "Reading/Papers", "Zettel", ""),
]
_NAMES = ("Plan", "Meeting", "Café notes", "Ideas (old)", "v1.2 review", "Reading list", "Über uns", "Q&A")
_HEADINGS = ("Notes", "Tasks", "Summary", "What next?", "Costs: 2026", "Détails")
_WORDS = "the hedge needs water before May and the tiles came late so we asked for a second quote".split()  # noqa: SIM905


class _Note(NamedTuple):
    path: str
    headings: list
    block: str


def make_linked_vault(folder, notes=2000, seed=1):
    """Returns the paths of the notes. A tenth are daily notes in `Daily/`, and nothing links to about a third."""
    return _Vault(folder, notes, seed).write()


class _Vault:
    def __init__(self, folder, size, seed):
        self._folder, self._chance, self._numbers = folder, random.Random(seed), count(1)
        choice, paths = self._chance.choice, {}
        for day in range(size // 10):
            paths[f"Daily/{date(2025, 1, 1) + timedelta(day)}.md"] = None
        while len(paths) < size:
            # Some names come back in several folders.
            name = choice(_NAMES) + ("" if self._chance.random() < 0.1 else f" {len(paths)}")
            paths[posixpath.join(choice(_FOLDERS), f"{name}.md")] = None
        self._notes = [_Note(path, self._chance.sample(_HEADINGS, 2), choice(["key", "a1b2c3"])) for path in paths]
        self._at_top = [note for note in self._notes if "/" not in note.path]
        self._linked = self._chance.sample(self._notes, 2 * size // 3)
        self._attachments = [
            choice([f"Attachments/Pasted image {n}.png", f"{choice(_FOLDERS[:-1])}/img/{n}/scan.png", f"doc {n}.pdf"])
            for n in range(size // 8 + 1)
        ]
        names = [posixpath.basename(path) for path in (*paths, *self._attachments)]
        self._unique = {name for name in set(names) if names.count(name) == 1}

    def write(self):
        self._write(".obsidian/app.json", "{}")
        self._write(".obsidian/daily-notes.json", '{"folder": "Daily"}')
        for path in self._attachments:
            self._write(path, f"\0\0\0\0{self._place()}")
        for note in self._notes:
            self._write(note.path, self._text(note).replace("\n", self._chance.choice(["\n"] * 9 + ["\r\n"])))
        for number in range(len(self._notes) // 100 + 1):
            path = posixpath.join(self._chance.choice(_FOLDERS), f"Board {number}.canvas")
            self._write(path, json.dumps({"nodes": self._nodes(path), "edges": []}, indent="\t", ensure_ascii=False))
        return [note.path for note in self._notes]

    def _write(self, path, text):
        file = self._folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

    def _place(self):
        return f"T{next(self._numbers)} {' '.join(self._chance.sample(_WORDS, 6))}"

    def _mark(self):
        return f"L{next(self._numbers)}"

    def _text(self, note):
        chance, (first, second) = self._chance, note.headings
        properties = [
            "tags: [home, todo]\ncreated: 2025-03-01\n",
            f"aliases:\n  - Other name {next(self._numbers)}\n",
            f'{self._mark()}: "{self._wikilink(note.path)}"\n',
            f'{self._mark()}:\n  - "{self._wikilink(note.path)}"\n',
        ]
        header = "".join(chance.sample(properties, chance.choice([0, 0, 1, 3])))
        title = chance.choice(["", f"# {posixpath.basename(note.path)[:-3]}\n\n"])
        extras = [
            f"{self._mark()} [[#{second.replace(':', '')}]] and {self._mark()} [[#^{note.block}|above]]",
            f"| a | b |\n|---|---|\n| {self._mark()} {self._wikilink(note.path, chr(92) + '|')} | 2 |",
            f"```\n[[{posixpath.basename(chance.choice(self._notes).path)[:-3]}]]\n```",
            "> [!note] One day\n> [[A note not yet written]], from [the web](https://example.org/a.md)",
        ]
        return (
            (header and f"---\n{header}---\n")
            + f"{title}{self._place()} {self._link(note.path)}\n\n"
            + f"## {first}\n\n{self._place()}\n\n{self._place()} ^{note.block}\n\n"
            + f"## {second}\n\n- [ ] {self._place()} {self._link(note.path)}\n- {self._link(note.path)}\n\n"
            + f"{chance.choice(extras)}\n"
        )

    def _subpath(self, note):
        return self._chance.choice(
            ["", "", f"#{self._chance.choice(note.headings).replace(':', '')}", f"#^{note.block}"]
        )

    def _name(self, path):
        name = posixpath.basename(path)
        return (name if name in self._unique and self._chance.random() < 0.8 else path).removesuffix(".md")

    def _wikilink(self, source, bar="|"):
        target = self._chance.choice(self._linked)
        name = self._name(target.path)
        is_beside = posixpath.dirname(source) == posixpath.dirname(target.path)
        # A namesake at the top of the vault would win.
        if is_beside and not any(note.path == posixpath.basename(target.path) for note in self._at_top):
            name = posixpath.basename(name)
        name = name.lower() if self._chance.random() < 0.1 else name
        return f"[[{name}{self._subpath(target)}{self._chance.choice(['', '', bar + 'see this'])}]]"

    def _link(self, source):
        note, attachment = self._chance.choice(self._linked), self._chance.choice(self._attachments)

        def relative(path):
            return posixpath.relpath(path, posixpath.dirname(source) or ".")

        forms = [
            *[self._wikilink(source)] * 4,
            f"!{self._wikilink(source)}",
            f"![[{self._name(attachment)}{self._chance.choice(['', '|300'])}]]",
            f"![]({quote(relative(attachment))})",
            f"[there]({quote(relative(note.path) + self._subpath(note), safe='/#^')})",
            f"[there](<{note.path}{self._subpath(note)}>)",
        ]
        return f"{self._mark()} {self._chance.choice(forms)}"

    def _nodes(self, source):
        notes = self._chance.sample(self._linked, min(4, len(self._linked)))
        nodes = [{"type": "file", "file": note.path, "subpath": self._subpath(note)} for note in notes]
        nodes.append({"type": "file", "file": self._chance.choice(self._attachments)})
        nodes.append({"type": "text", "text": f'A "card"\n{self._link(source)}'})
        box = {"x": 0, "y": 0, "width": 400, "height": 400}
        return [{"id": self._mark()} | {key: value for key, value in node.items() if value} | box for node in nodes]
