"""Generated roots, the same at each run."""

import os
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import tomlkit

from harnessd.config.file import Flags
from harnessd.config.load import Config, load_config
from harnessd.operations.scaffold import make_root
from harnessd.workspace import Workspace

SIZES = (100, 1000, 10_000)
USUAL_SIZE = 1000
NOTE_BYTES = 10_000
_FILES = 20
_WORDS = """the a of and to with for before after garden kitchen quote builder window permit budget plan week call
order check measure paint floor roof water decided because maybe cheaper better spring visit train doctor letter
été déjà prévu fenêtre""".split()  # noqa: SIM905


def sentence(chance: random.Random) -> str:
    """Twelve words that were all random could look like a wallet's recovery phrase."""
    words = chance.choices(_WORDS, k=10)
    return f"{' '.join(words[:5])} of the {' '.join(words[5:])} {chance.randrange(10_000)}."


def note_text(name: str, size: int, chance: random.Random, documents: tuple[str, ...] = ()) -> str:
    def entries(mark: str, count: int) -> str:
        return "".join(f"{mark} {sentence(chance)}\n" for _ in range(count))

    head = f"---\nstatus: active\n---\n# {name}\n\n## Actions\n{entries('- [ ]', 8)}\n## Context\n{entries('-', 2)}"
    parts = [head, "\n### Files\n", *(f"- [{file}](files/{file})\n" for file in documents)]
    length = sum(map(len, parts)) + 300
    while length < size:
        parts.append(f"\n### Part {len(parts)}\n{entries('-', 5)}")
        length += len(parts[-1].encode())
    return "".join(parts) + f"\n## Ideas\n{entries('-', 3)}\n## Incoming\n"


class Root:
    def __init__(self, folder: Path, themes: int, note_bytes: int = NOTE_BYTES, files: int = _FILES) -> None:
        """Half of a theme's files are text, and half PDF; each has 2 kB."""
        self.path = folder / "root"
        self.file = folder / "settings" / "config.toml"
        self.file.parent.mkdir()
        self.notes = []
        self.configure()
        make_root(Workspace(self.config))
        chance = random.Random(themes)
        documents = tuple(f"document-{number}.{('txt', 'pdf')[number % 2]}" for number in range(files))
        texts = ["\n".join(sentence(chance) for _ in range(26)).encode() for _ in range(50)]
        for number in range(themes):
            theme = self.path / f"group-{number % 10}" / f"theme-{number}"
            (theme / "files").mkdir(parents=True)
            self.notes.append(theme / f"{theme.name}.md")
            self.notes[-1].write_text(note_text(theme.name, note_bytes, chance, documents), "utf-8")
            for name in documents:
                content = chance.choice(texts) if name.endswith("txt") else b"%PDF-1.4\0" + chance.randbytes(2000)
                (theme / "files" / name).write_bytes(content)
        os.sync()

    def configure(self, **settings: Any) -> None:
        self.file.write_text(tomlkit.dumps({"root": str(self.path), **settings}), "utf-8")

    @property
    def config(self) -> Config:
        return load_config(Flags(str(self.file)))

    def command(self, *words: str) -> list[str]:
        return [str(Path(sys.executable).with_name("harnessd")), *words, "--config", str(self.file)]


class Roots:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._shared: dict[int, Root] = {}

    def shared(self, themes: int = USUAL_SIZE) -> Root:
        """For benchmarks that change nothing."""
        if themes not in self._shared:
            self._shared[themes] = self.fresh(themes)
        return self._shared[themes]

    def fresh(self, themes: int = USUAL_SIZE, note_bytes: int = NOTE_BYTES, files: int = _FILES) -> Root:
        return Root(Path(tempfile.mkdtemp(dir=self.scratch)), themes, note_bytes, files)


def append(file: Path, text: str) -> None:
    with file.open("a", encoding="utf-8") as stream:
        stream.write(text)
